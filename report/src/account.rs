//! A capture's account of the methods that it watched, in words.

use embee_session::MethodAccount;

use crate::words::{count, grouped, printable};

/// The counts, after a line for each method if `lists_methods`. Lines alone have no account.
pub fn account_lines(account: &MethodAccount, lists_methods: bool) -> Vec<String> {
    if account.is_empty() {
        return Vec::new();
    }
    let MethodAccount { hit, never_hit, unwatchable, skipped } = account;
    let rows = (hit.iter().map(|(method, &hits)| ("hit", format!("{method} (x{})", grouped(hits)))))
        .chain(never_hit.iter().map(|method| ("never hit", method.clone())))
        .chain(unwatchable.iter().map(|(method, reason)| ("impossible", format!("{method}: {reason}"))));
    let counts = format!(
        "watched: {} hit, {} never hit, {} impossible to watch; {} skipped",
        count(hit.len(), "method"),
        grouped(never_hit.len() as u64),
        grouped(unwatchable.len() as u64),
        count(*skipped as usize, "hit"),
    );
    let listed =
        rows.filter(|_| lists_methods).map(|(fate, text)| format!("{fate:10}  {}", printable(&text)));
    listed.chain([counts]).collect()
}
