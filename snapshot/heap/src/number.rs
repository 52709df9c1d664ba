//! The one spelling of each number, so that equal numbers have equal words.

use std::borrow::Cow;

/// Spells a JSON number with no exponent, no zero that adds nothing, and no sign on zero.
///
/// `1.50` is `1.5`, `12e2` is `1200`, `25e-3` is `0.025` and `-0.0` is `0`. Gives `None` if that
/// takes more than `max_digits` digits, as `1e999999999` would.
pub(crate) fn canonical(text: &str, max_digits: usize) -> Option<Cow<'_, str>> {
    let Some((mantissa, exponent)) = text.split_once(['e', 'E']) else {
        let short = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text };
        let fits =
            short.len() <= max_digits || short.bytes().filter(u8::is_ascii_digit).count() <= max_digits;
        return fits.then_some(if short == "-0" { "0" } else { short }.into());
    };
    const HUGE: i64 = 1 << 48;
    let beyond = if exponent.starts_with('-') { -HUGE } else { HUGE };
    let exponent = exponent.parse().unwrap_or(beyond).clamp(-HUGE, HUGE);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let kept = all.trim_end_matches('0');
    let digits = kept.trim_start_matches(['-', '0']);
    if digits.is_empty() {
        return Some("0".into());
    }
    // The magnitude is `digits` times ten to the `scale`, and `before` digits stand before the point.
    let scale = exponent - fraction.len() as i64 + (all.len() - kept.len()) as i64;
    let before = digits.len() as i64 + scale;
    if (before.max(1) + (-scale).max(0)) as u64 > max_digits as u64 {
        return None;
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    Some(Cow::Owned(if scale >= 0 {
        format!("{sign}{digits}{}", "0".repeat(scale as usize))
    } else if before > 0 {
        format!("{sign}{}.{}", &digits[..before as usize], &digits[before as usize..])
    } else {
        format!("{sign}0.{}{digits}", "0".repeat(-before as usize))
    }))
}

/// Spells `digits / 10^places`, which is not whole.
pub(crate) fn fraction(digits: i64, places: u32) -> String {
    let (sign, places) = (if digits < 0 { "-" } else { "" }, places as usize);
    let mut text = format!("{sign}{:01$}", digits.unsigned_abs(), places + 1);
    text.insert(text.len() - places, '.');
    text
}
