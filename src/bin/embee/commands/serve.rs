//! `embee serve`: the server of the hook protocol.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::time::Duration;

use embee::{__private, Report, Spec};
use embee_heap::Limits;
use embee_heap::kept::{ChangeError, Forgotten};
use embee_session::Live;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::capturing::{ChangeMode, changes_mode};
use crate::exit::{Exit, Failure};

/// Answer the test hooks' requests on standard input and output
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  echo '{"op": "load", "spec": "list.als"}' | embee serve

The hooks start this themselves. It exits when its input closes."#)]
pub struct Args {}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum HookRequest {
    Load(Load),
    Check(CheckRequest),
    Review { handle: usize },
    Forget { handle: usize, bases: Vec<u32> },
}

#[derive(Deserialize)]
struct Load {
    spec: PathBuf,
    mapping: Option<PathBuf>,
    preds: Option<Vec<String>>,
    asserts: Option<Vec<String>>,
    timeout: Option<f64>,
    #[serde(default)]
    strict: bool,
}

#[derive(Deserialize)]
struct CheckRequest {
    handle: usize,
    path: Option<PathBuf>,
    save: Option<PathBuf>,
    #[serde(default)]
    report: bool,
    #[serde(default)]
    forget: Vec<u32>,
}

/// Read apart from the rest, so that the dumps of a refused request are not taken for requests.
#[derive(Default, Deserialize)]
struct RequestFrame {
    dumps: Option<usize>,
}

/// Why a request gets no answer. The hook shows the text to its user.
#[derive(Debug, thiserror::Error)]
enum RequestRefusal {
    #[error("not a request: {0}")]
    NotARequest(serde_json::Error),
    #[error("the input ended after {found} of {expected} dumps")]
    MissingDumps { found: usize, expected: usize },
    #[error("timeout: {0}")]
    Timeout(#[from] std::time::TryFromFloatSecsError),
    #[error(transparent)]
    Load(#[from] embee::Error),
    #[error("no specification has the handle {0}")]
    UnknownHandle(usize),
    #[error("a check needs either `dumps`, at least 1, or a `path`")]
    NoInput,
    #[error(transparent)]
    Change(#[from] ChangeError),
}

/// What a handle stands for.
struct Served {
    spec: Spec,
    live: Live,
}

impl Served {
    /// `None` stands for all the bases.
    fn forget(&mut self, bases: impl IntoIterator<Item = Option<u32>>) {
        bases.into_iter().for_each(|base| self.live.forget(Forgotten { process: 0, base }));
    }
}

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let (mut lines, mut output) = (io::stdin().lock().split(b'\n'), io::stdout().lock());
        let mut specs = Vec::new();
        let takes_changes = changes_mode()? != ChangeMode::Off;
        while let Some(line) = lines.next().transpose()? {
            if line.trim_ascii().is_empty() {
                continue;
            }
            let expected =
                serde_json::from_slice::<RequestFrame>(&line).unwrap_or_default().dumps.unwrap_or(0);
            let dumps = lines.by_ref().take(expected).collect::<io::Result<Vec<_>>>()?;
            let reply = match serde_json::from_slice(&line) {
                _ if dumps.len() < expected => {
                    Err(RequestRefusal::MissingDumps { found: dumps.len(), expected })
                }
                Ok(HookRequest::Load(request)) => load(request, &mut specs, takes_changes),
                Ok(HookRequest::Check(request)) => find(&mut specs, request.handle)
                    .and_then(|served| check(&request, dumps, served).inspect_err(|_| served.forget([None]))),
                Ok(HookRequest::Forget { handle, bases }) => find(&mut specs, handle).map(|served| {
                    served.forget(bases.into_iter().map(Some));
                    json!({ "ok": true })
                }),
                Ok(HookRequest::Review { handle }) => {
                    find(&mut specs, handle).map(|served| review(&served.spec))
                }
                Err(error) => Err(RequestRefusal::NotARequest(error)),
            };
            let reply = reply.unwrap_or_else(|error| json!({ "ok": false, "error": error.to_string() }));
            if output.write_all(format!("{reply}\n").as_bytes()).and_then(|()| output.flush()).is_err() {
                break;
            }
        }
        Ok(Exit::Success)
    }
}

fn load(request: Load, specs: &mut Vec<Served>, takes_changes: bool) -> Result<Value, RequestRefusal> {
    let timeout = request.timeout.map(Duration::try_from_secs_f64).transpose()?;
    let builder = Spec::from_file(request.spec).strict(request.strict);
    let builder = request.mapping.into_iter().fold(builder, embee::SpecBuilder::mapping);
    let builder = request.preds.into_iter().flatten().fold(builder, embee::SpecBuilder::pred);
    let builder = request.asserts.into_iter().flatten().fold(builder, embee::SpecBuilder::assertion);
    let spec = timeout.into_iter().fold(builder, embee::SpecBuilder::timeout).load()?;
    let (mapping, hints) = (__private::mapping(&spec), __private::mapping(&spec).hints());
    let lengths =
        hints.lengths.iter().map(|line| (format!("{}.{}", line.owner, line.field), json!(line.length)));
    let calls = hints.calls.iter().map(|call| json!({ "owner": call.owner, "name": call.name }));
    let capture = json!({
        "internals": hints.internals,
        "statics": hints.statics,
        "names": hints.names,
        "calls": calls.collect::<Vec<_>>(),
        "lengths": lengths.collect::<serde_json::Map<_, _>>(),
        "contracts": mapping.contracts().iter().map(|contract| &contract.at).collect::<Vec<_>>(),
    });
    let mut reply =
        json!({ "ok": true, "handle": specs.len(), "warnings": spec.warnings(), "capture": capture });
    reply["changes"] = takes_changes.into();
    reply["accelerator"] =
        embee_capture::python_accelerator().and_then(|it| it.to_str().map(Value::from)).into();
    specs.push(Served { spec, live: Live::new(Limits::default()).keeping_dumps() });
    Ok(reply)
}

fn find(specs: &mut [Served], handle: usize) -> Result<&mut Served, RequestRefusal> {
    specs.get_mut(handle).ok_or(RequestRefusal::UnknownHandle(handle))
}

fn review(spec: &Spec) -> Value {
    let review = spec.review();
    let mut reply = json!({ "ok": true, "verdict": __private::review_word(&review) });
    if !review.is_empty() {
        reply["text"] = review.to_string().into();
    }
    reply
}

fn check(request: &CheckRequest, dumps: Vec<Vec<u8>>, served: &mut Served) -> Result<Value, RequestRefusal> {
    served.forget(request.forget.iter().copied().map(Some));
    let Served { spec, live } = served;
    let report = match (&request.path, dumps.is_empty()) {
        (Some(path), true) => spec.check_path(path),
        (None, false) => __private::check_lines(spec, live, dumps, request.report)?,
        _ => return Err(RequestRefusal::NoInput),
    };
    let mut reply = json!({ "ok": true, "verdict": __private::verdict_word(&report) });
    if request.report || !report.conforms() {
        reply["report"] = __private::report_value(&report);
    }
    let warnings = __private::new_warnings(&report);
    if !warnings.is_empty() {
        reply["warnings"] = warnings.into();
    }
    if !report.conforms() {
        describe_failure(&report, request, &mut reply);
    }
    Ok(reply)
}

fn describe_failure(report: &Report, request: &CheckRequest, reply: &mut Value) {
    let saved = report.save(request.save.as_deref());
    reply["text"] = __private::failure_text(report, &saved).into();
    if let Ok(saved) = saved {
        reply["replay"] = saved.replay.into();
        if request.path.is_none() {
            reply["saved"] = saved.path.to_string_lossy().into();
        }
    }
}
