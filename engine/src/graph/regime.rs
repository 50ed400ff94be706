//! What the step function depends on besides the protocol.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::value::Zone;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Regime {
    /// Where calendar deadlines are counted.
    #[serde(skip_serializing_if = "is_utc")]
    pub zone: Zone,
    /// For what has already happened: a message that is not enabled is taken all the same, as a
    /// deviation, and may lack fields.
    #[serde(rename = "lenient", skip_serializing_if = "Not::not")]
    pub is_lenient: bool,
}

fn is_utc(zone: &Zone) -> bool {
    *zone == Zone::UTC
}
