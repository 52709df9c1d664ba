//! Event logs of any length. In each, the last event is the first to break the property.
//!
//! All but `deadline` and `jobs` have the shapes of the logs
//! on which DejaVu and MonPoly were compared: what is open grows
//! with the length, or else ever new threads use a few locks.

/// Takes the members of one event, as JSON without the braces.
pub type Emit<'a> = &'a mut dyn FnMut(std::fmt::Arguments<'_>);

/// Writes a log of about so many events.
pub type Maker = fn(usize, Emit<'_>);

/// The workload whose lines are dumps. It has no script.
pub const JOBS: &str = "jobs";

pub const WORKLOADS: [(&str, Maker); 8] = [
    ("access", access),
    ("deadline", deadline),
    ("deadlock", deadlock),
    ("fifo", fifo),
    ("file", file),
    (JOBS, jobs),
    ("locks", locks),
    ("race", race),
];

fn on(emit: Emit<'_>, op: &str, member: &str, value: usize) {
    emit(format_args!(r#""op": "{op}", "{member}": {value}"#));
}

fn by(emit: Emit<'_>, op: &str, thread: usize, member: &str, value: usize) {
    emit(format_args!(r#""op": "{op}", "thread": {thread}, "{member}": {value}"#));
}

fn access(events: usize, emit: Emit<'_>) {
    let count = events.div_ceil(4);
    (0..count).for_each(|user| on(emit, "login", "user", user));
    (0..count).for_each(|file| on(emit, "open", "file", file));
    for user in 0..count {
        emit(format_args!(r#""op": "access", "user": {user}, "file": {}"#, count - 1 - user));
        on(emit, "logout", "user", user);
    }
    emit(format_args!(r#""op": "access", "user": 0, "file": 0"#));
}

/// A request is made every millisecond, and answered a second later.
fn deadline(events: usize, emit: Emit<'_>) {
    let mut at = |op: &str, id: usize, millis: usize| {
        let (seconds, millis) = (millis / 1000, millis % 1000);
        let time = format!("{:02}:{:02}:{:02}.{millis:03}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        emit(format_args!(r#""op": "{op}", "id": "r{id}", "time": "2026-01-01T{time}+00:00""#));
    };
    let count = events.div_ceil(2);
    for now in 0..count {
        at("request", now, now);
        now.checked_sub(1000).into_iter().for_each(|id| at("reply", id, now));
    }
    at("request", count, count + 6000);
}

/// Each thread takes these locks in order, and releases them in reverse.
fn nest(threads: usize, locks: &[usize], emit: Emit<'_>) {
    for thread in 0..threads {
        locks.iter().for_each(|&lock| by(emit, "acq", thread, "lock", lock));
        locks.iter().rev().for_each(|&lock| by(emit, "rel", thread, "lock", lock));
    }
}

fn deadlock(events: usize, emit: Emit<'_>) {
    nest(events.div_ceil(6), &[1, 2, 3], emit);
    [3, 1].into_iter().for_each(|lock| by(emit, "acq", 0, "lock", lock));
}

fn fifo(events: usize, emit: Emit<'_>) {
    let count = (events * 2 / 3).max(4);
    (0..count).for_each(|item| on(emit, "enter", "item", item));
    (0..count / 2).for_each(|item| on(emit, "exit", "item", item));
    on(emit, "exit", "item", count - 1);
}

fn file(events: usize, emit: Emit<'_>) {
    let count = (events * 2 / 3).max(2);
    (0..count).for_each(|file| on(emit, "open", "file", file));
    (0..count / 2).chain([0]).for_each(|file| on(emit, "close", "file", file));
}

/// Each step is a dump, in which one job is new and one has gone. The last job is done without having run.
fn jobs(steps: usize, emit: Emit<'_>) {
    const PHASES: [&str; 5] = ["New", "Running", "Running", "Done", "Done"];
    for now in 0..=steps {
        let oldest = now.saturating_sub(PHASES.len() - 1);
        let mut objects = format!(r#"{{"id": 0, "type": "Clock", "fields": {{"now": {now}}}}}"#);
        for job in oldest..=now {
            let phase = if job == steps { "Done" } else { PHASES[now - job] };
            let needs = if job > oldest { format!(r#"{{"ref": {job}}}"#) } else { "null".to_owned() };
            let fields =
                format!(r#""phase": "{phase}", "ticket": {job}, "owner": "u{job}", "needs": {needs}"#);
            objects += &format!(r#", {{"id": {}, "type": "Job", "fields": {{{fields}}}}}"#, job + 1);
        }
        emit(format_args!(r#""embee": 1, "objects": [{objects}]"#));
    }
}

fn locks(events: usize, emit: Emit<'_>) {
    let threads = events.div_ceil(5);
    nest(threads, &[1, 2], emit);
    (0..threads).for_each(|thread| on(emit, "sleep", "thread", thread));
    by(emit, "rel", 0, "lock", 1);
}

/// Each thread uses five variables under lock 1, having held twenty locks before.
fn race(events: usize, emit: Emit<'_>) {
    for thread in 0..events.div_ceil(50) {
        (1..=20).for_each(|lock| by(emit, "acq", thread, "lock", lock));
        (2..=20).for_each(|lock| by(emit, "rel", thread, "lock", lock));
        for variable in 0..5 {
            ["read", "write"].into_iter().for_each(|op| by(emit, op, thread, "variable", variable));
        }
        by(emit, "rel", thread, "lock", 1);
    }
    by(emit, "read", events, "variable", 0);
}
