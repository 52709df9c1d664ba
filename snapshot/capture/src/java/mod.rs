//! Starts a program with the Java agent.

mod classfile;
mod classpath;
mod jar;
mod jdk;
mod sources;
mod strays;

use std::process::Command;

pub use classfile::{JavaClass, JavaField};
pub use classpath::read_classpath;
pub(crate) use strays::Strays;

use crate::CaptureError;
use crate::launch::{Launch, UserProgram, prepend_to_variable};

const BUILD_TOOLS: [&str; 9] =
    ["mvn", "mvnw", "gradle", "gradlew", "ant", "sbt", "kotlin", "scala", "groovy"];

/// Inlining the agent's methods into each other takes the JIT compiler seconds, and makes a hit no faster.
const NO_INLINING: [&str; 2] = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,embee.*::*"];

pub(crate) fn recognises(program: &UserProgram) -> bool {
    program.name == "java" || BUILD_TOOLS.contains(&program.name.as_str())
}

pub(crate) fn command(program: &UserProgram, launch: &Launch) -> Result<Command, CaptureError> {
    let java = (program.name == "java").then_some(program.path.as_path());
    java.map(jdk::refuse_old).transpose()?;
    let option = format!("-javaagent:{}", jar::install(java, launch)?.display());
    let mut command = program.bare_command();
    if java.is_some() {
        // The JVM announces options from the environment on standard error, so that is the second choice.
        command.arg(option).args(NO_INLINING);
    } else {
        let variable = "JAVA_TOOL_OPTIONS";
        command.env(variable, prepend_to_variable(variable, format!("\"{option}\""), " "));
    }
    command.args(&program.args);
    Ok(command)
}

/// The debugger that fetches dumps from the JVM at `address`, and sends them on as an agent does.
pub(crate) fn attach_command(address: &str, launch: &Launch) -> Result<Command, CaptureError> {
    let (host, port) = address
        .rsplit_once(':')
        .filter(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
        .ok_or_else(|| CaptureError::Agent(format!("cannot attach to `{address}`: write HOST:PORT")))?;
    let jar = jar::install(None, launch)?;
    let mut command = jdk::tool("java", None)?;
    command.arg("-cp").arg(jar).args(["embee.attach.Attach", host.trim_matches(['[', ']']), port]);
    Ok(command)
}
