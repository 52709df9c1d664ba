//! Predicates that nothing uses, and `;` written as the end of a formula.

use super::{Lint, roots};
use crate::modules::ROOT;
use crate::syntax;
use crate::{Diagnostic, ExprId, ExprKind, FuncId, Sort, Span, SpecDraft, SymbolKind, Symbols, TypedSpec};

pub fn unused_predicates(draft: &SpecDraft, symbols: &Symbols, used: &[FuncId]) -> Vec<Diagnostic> {
    let (spec, root) = (&draft.spec, &draft.spec.names.modules[ROOT]);
    if draft.is_library() && used.is_empty() {
        return Vec::new();
    }
    let predicates =
        symbols.all().filter(|symbol| symbol.kind == SymbolKind::Predicate && symbol.span.file == root.file);
    let unused = predicates.filter(|symbol| {
        symbols.uses_of(symbol).all(|name| symbol.extent.contains(name))
            && used.iter().all(|&func| spec[func].span != symbol.span)
            && !draft.skipped_text_has(&symbol.name)
    });
    let warn = |symbol: &crate::Symbol| {
        let name = &symbol.name;
        let warning = Lint::UnusedPredicate
            .warning(format!("nothing uses the predicate `{name}`, so it is never checked"))
            .at(symbol.span, "");
        let Some(func) = spec.funcs.iter().find(|func| func.span == symbol.span) else { return warning };
        let params = func.params.iter().map(|param| {
            let name = Some(&spec[param.decl.var].name[..]).filter(|&name| name != "this").unwrap_or("it");
            (name, format!("{name}: {}", spec.display(param.decl.domain)))
        });
        let (names, decls): (Vec<&str>, Vec<String>) = params.unzip();
        let call = match names[..] {
            [] => name.clone(),
            _ => format!("all {} | {name}[{}]", decls.join(", "), names.join(", ")),
        };
        if spec.is_temporal(func.body) {
            return warning.help("name it in a `[[contract]]` of the mapping, or call it from a fact");
        }
        let fact = format!("fact {{ {}{call} }}", if spec.has_var() { "always " } else { "" });
        let end = Span { start: symbol.extent.end, ..symbol.extent };
        warning.help(format!("to require it, write `{fact}`")).fix(end, format!("\n{fact}"))
    };
    unused.map(warn).collect()
}

pub fn stray_semicolons(spec: &TypedSpec) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for node in spec.walk(roots(spec), false) {
        let ExprKind::And(parts) = &spec[node].kind else { continue };
        let &[now, next] = &parts[..] else { continue };
        let ExprKind::Next(later) = spec[next].kind else { continue };
        if spec[node].synthetic || !spec[next].synthetic || spec[next].sort != Sort::Formula {
            continue;
        }
        let before = Span { end: spec[next].span.start, ..spec[node].span };
        let Some(token) = syntax::tokens(spec.sources.text(before)).filter(|token| token.text == ";").last()
        else {
            continue;
        };
        let start = before.start + token.start as u32;
        let semicolon = Span { start, end: start + 1, ..before };
        let ends_line = spec.sources.text(Span { start, ..before }).contains('\n');
        // A command may well lay out a scenario with one state on each line.
        let is_in_command = spec.commands.iter().any(|command| command.span.contains(semicolon));
        let looks_like_statements =
            ends_line && !is_in_command && !spec.is_temporal(now) && !spec.is_temporal(later);
        if looks_like_statements || !can_change(spec, later) {
            let (advice, text) = if ends_line { ("remove it", "") } else { ("write `and`", " and") };
            let warning = Lint::StraySemicolon
                .warning("`;` does not end a formula: it means \"and in the next state\"");
            found.push(warning.at(semicolon, "").help(advice).fix(semicolon, text));
        }
    }
    found
}

fn can_change(spec: &TypedSpec, formula: ExprId) -> bool {
    let reads = spec.reads(formula);
    let may_be_anything = reads.universe || !spec.free_vars(formula).is_empty();
    reads.sigs.iter().any(|&sig| spec[sig].is_var)
        || reads.fields.iter().any(|&field| spec[field].is_var)
        || may_be_anything && spec.has_var()
}
