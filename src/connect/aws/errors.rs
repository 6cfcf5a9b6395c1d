//! Turns the SDK's errors into causes and remedies.

use std::error::Error;

use aws_sdk_sqs::error::ProvideErrorMetadata;
use aws_smithy_runtime_api::client::result::SdkError;

use crate::connect::Problem;

/// What the failure of `action`, such as `sqs:ReceiveMessage`, means. It quotes only the error's code.
pub fn problem<E, R>(action: &str, error: &SdkError<E, R>) -> Problem
where
    E: ProvideErrorMetadata + Error + 'static,
    R: std::fmt::Debug + 'static,
{
    let mut causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    if let Some(problem) = causes.find_map(|cause| cause.downcast_ref::<Problem>()) {
        return problem.clone();
    }
    let is_code = |code: &&str| code.len() <= 80 && code.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
    let Some(code) = error.code().filter(is_code) else {
        return match error {
            SdkError::DispatchFailure(_) | SdkError::TimeoutError(_) => Problem::new(
                "NoCredentials",
                format!("{action} could not be signed; set credentials, or give the process an AWS identity"),
            ),
            SdkError::ConstructionFailure(_) => Problem::new("InvalidRequest", format!("{action} could not be made")),
            _ => Problem::new("MalformedReply", format!("the reply to {action} is not AWS's; check the endpoint")),
        };
    };
    let says = |words: &[&str]| words.iter().any(|word| code.contains(word));
    let (reason, remedy) = if says(&["NonExistent", "DoesNotExist"]) {
        ("NotFound", "create the queue, or correct its URL and region")
    } else if says(&["Denied", "Authoriz"]) {
        ("PermissionDenied", "allow that action in the IAM policy")
    } else if says(&["Token", "Signature", "Security", "Unrecognized"]) {
        ("AuthenticationFailed", "check the keys and the region")
    } else {
        ("RequestFailed", "it is tried again")
    };
    Problem::new(reason, format!("{action} failed with {code}; {remedy}"))
}
