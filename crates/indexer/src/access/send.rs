//! Sends statements about roles and policies, and names the reason when a server refuses one.

use crate::error::{AccessError, Error};
use crate::store::Writer;

const NO_ACCESS_STORAGE: u32 = 514;

/// One at a time, since their order is what keeps a table from being open.
pub(super) async fn send_in_order(
    writer: &Writer,
    statements: impl IntoIterator<Item = String>,
) -> Result<(), Error> {
    let statements: Vec<_> = statements.into_iter().collect();
    for statement in statements {
        writer.execute_unfenced(statement).await.map_err(explain)?;
    }
    Ok(())
}

pub(super) fn explain(error: Error) -> Error {
    match &error {
        Error::Warehouse(cause) if error.is_denied() => {
            AccessError::Denied { cause: cause.clone() }.into()
        }
        Error::Warehouse(cause) if cause.code() == Some(NO_ACCESS_STORAGE) => {
            AccessError::NoStorage.into()
        }
        _ => error,
    }
}
