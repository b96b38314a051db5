//! Adds to the sandbox's errors the flag that raises the limit which a plugin exceeded.

use lagline_inputs::{InputError, InputSpec};
use lagline_sandbox::{CompileError, ExceededLimit, Failure, LoadError, LogLine};

pub fn describe_failure(failure: &Failure) -> String {
    let flag = match failure.exceeded_limit {
        None => return failure.to_string(),
        Some(ExceededLimit::Time { .. }) => "--plugin.timeout",
        Some(ExceededLimit::Memory { .. }) => "--plugin.max-memory",
        Some(ExceededLimit::Response { .. }) => "--plugin.max-answer-size",
        Some(ExceededLimit::State { .. }) => "--plugin.max-state-size",
    };
    format!("{failure}, the limit of {flag}")
}

pub fn describe_input_error(input: &InputSpec, error: &InputError) -> String {
    let advice = match error {
        InputError::Timeout(_) => ", the limit of --plugin.input-timeout",
        InputError::TooLarge(_) => ", the limit of --plugin.input-max-size",
        _ => "",
    };
    format!("cannot read the input {} of plugin {}: {error}{advice}", input.name, input.plugin)
}

pub fn describe_load_error(error: &LoadError) -> String {
    match error {
        LoadError::Start(failure) => format!("the plugin failed to start: {}", describe_failure(failure)),
        LoadError::Compile(error) => describe_compile_error(error),
        _ => error.to_string(),
    }
}

fn describe_compile_error(error: &CompileError) -> String {
    match error {
        CompileError::Timeout { .. } => format!("{error}, the limit of --plugin.compile-timeout"),
        CompileError::OutOfMemory { .. } => format!("{error}, the limit of --plugin.compile-max-memory"),
        CompileError::Threads(_) => {
            format!("{error}. Raise --plugin.compile-max-memory, or the system's limit on threads")
        }
        CompileError::Crashed { status, memory_limit, output } => format!(
            "the process that compiles the plugin ended with {status}. It may have needed more memory than the \
             machine has, or than the {memory_limit} of --plugin.compile-max-memory. Its output was: {output}"
        ),
        CompileError::MachineCodeTooLarge | CompileError::Process(_) | CompileError::Rejected(_) => error.to_string(),
    }
}

pub fn describe_log_line(line: &LogLine) -> String {
    if line.reports_line_limit {
        format!("{}, the limit of --plugin.max-log-lines: the rest are left out", line.text)
    } else {
        line.text.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use lagline_sandbox::FailureKind;

    use super::*;

    #[test]
    fn an_exceeded_limit_names_its_flag() {
        let limit = Duration::from_millis(300);
        assert_eq!(
            describe_load_error(&LoadError::Start(ExceededLimit::Time { limit }.into())),
            "the plugin failed to start: the plugin ran for more than 300ms, the limit of --plugin.timeout"
        );
        assert_eq!(
            describe_load_error(&CompileError::Timeout { limit }.into()),
            "compiling the plugin took more than 300ms, the limit of --plugin.compile-timeout"
        );
    }

    #[test]
    fn a_plugins_own_error_names_no_flag() {
        assert_eq!(describe_failure(&Failure::new(FailureKind::Error, "no such team")), "no such team");
    }
}
