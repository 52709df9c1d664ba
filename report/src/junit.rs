//! JUnit XML: a test case for each constraint, however many dumps there are.

use std::io::{self, Write};

use embee_session::{SessionVerdict, Summary};
use embee_spec::{ConstraintKind, TypedSpec};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::baseline::allowances;
use crate::tally::FindingTally;
use crate::words::{self, printable, printable_lines};
use crate::{account_lines, violation};

struct JunitCase {
    name: String,
    problem: Option<JunitProblem>,
}

struct JunitProblem {
    verdict: SessionVerdict,
    message: String,
    text: String,
}

impl JunitProblem {
    /// An undecided constraint is an error: skipped cases look like passes.
    fn element(&self) -> &'static str {
        if self.verdict == SessionVerdict::Violation { "failure" } else { "error" }
    }
}

pub fn write(
    spec: &TypedSpec,
    tally: &FindingTally,
    summary: &Summary,
    out: &mut dyn Write,
) -> io::Result<()> {
    let cases = cases(spec, tally, summary);
    let count = |element| {
        cases
            .iter()
            .filter_map(|case| case.problem.as_ref())
            .filter(|problem| problem.element() == element)
            .count()
            .to_string()
    };
    let (tests, failures, errors) = (cases.len().to_string(), count("failure"), count("error"));
    let (name, time) = (printable(words::spec_name(spec)), format!("{:.3}", tally.time.as_secs_f64()));
    let totals =
        [("name", &*name), ("tests", &tests), ("failures", &failures), ("errors", &errors), ("time", &time)];
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals).with_attribute(("skipped", "0"));
        let written = suite.write_inner_content(|xml| {
            cases.iter().try_for_each(|case| write_case(xml, case, &name))?;
            let account = [account_lines(&summary.account, true), allowances(summary)].concat().join("\n");
            if !account.is_empty() {
                xml.create_element("system-out").write_text_content(BytesText::new(&account))?;
            }
            Ok(())
        });
        written.map(drop)
    })?;
    writeln!(xml.get_mut())
}

fn write_case(xml: &mut Writer<&mut dyn Write>, case: &JunitCase, class: &str) -> io::Result<()> {
    let element = xml
        .create_element("testcase")
        .with_attributes([("name", &*printable(&case.name)), ("classname", class)]);
    let Some(problem) = &case.problem else { return element.write_empty().map(drop) };
    let attributes = [("type", problem.verdict.word()), ("message", &printable(&problem.message))];
    let text = printable_lines(&problem.text);
    element
        .write_inner_content(|xml| {
            xml.create_element(problem.element())
                .with_attributes(attributes)
                .write_text_content(BytesText::new(&text))
                .map(drop)
        })
        .map(drop)
}

fn cases(spec: &TypedSpec, tally: &FindingTally, summary: &Summary) -> Vec<JunitCase> {
    let sources = &spec.sources;
    let mut cases: Vec<JunitCase> = Vec::new();
    let mut add =
        |name: String, problem: Option<JunitProblem>| match cases.iter_mut().find(|case| case.name == name) {
            None => cases.push(JunitCase { name, problem }),
            Some(JunitCase { problem: Some(earlier), .. }) => {
                earlier.text.extend(problem.map(|problem| format!("\n{}", problem.text)))
            }
            Some(case) => case.problem = problem,
        };
    let checked_any = tally.dumps() > tally.with(SessionVerdict::Error);
    let is_library = |span: embee_spec::Span| sources.file(span.file).builtin;
    for constraint in spec.constraints.iter().filter(|constraint| checked_any && !is_library(constraint.span))
    {
        add(name(&constraint.name, constraint.kind), None);
    }
    for group in &tally.violations {
        let found = &group.first;
        let text = format!(
            "{}\nfalse in {}",
            violation::explained(found, &group.dump.file, Some(&group.dump), sources, false),
            group.extent()
        );
        add(
            name(&found.constraint, found.kind),
            Some(JunitProblem { verdict: SessionVerdict::Violation, message: found.message.clone(), text }),
        );
    }
    for group in &tally.undecided {
        let found = &group.first;
        let text = violation::undecided(found, &group.extent(), sources, false);
        add(
            name(&found.constraint, found.kind),
            Some(JunitProblem {
                verdict: SessionVerdict::Undecided,
                message: found.reason.message.clone(),
                text,
            }),
        );
    }
    if summary.strict {
        for gap in summary.gaps.iter().flatten() {
            let text = violation::gap(gap, true, sources, false);
            add(
                format!("coverage of {}", gap.constraint),
                Some(JunitProblem { verdict: SessionVerdict::Violation, message: gap.message.clone(), text }),
            );
        }
    }
    let error = |text: &str| {
        Some(JunitProblem {
            verdict: SessionVerdict::Error,
            message: text.lines().next().unwrap_or_default().to_owned(),
            text: text.to_owned(),
        })
    };
    tally.errors.iter().for_each(|group| add(format!("reading {}", group.extent()), error(&group.first)));
    words::run_failures(summary).iter().for_each(|text| add("the run".to_owned(), error(text)));
    cases
}

fn name(constraint: &str, kind: ConstraintKind) -> String {
    format!("{} {constraint}", words::kind(kind))
}
