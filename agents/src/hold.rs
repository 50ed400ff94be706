//! Why an agent makes no move.

use std::fmt;

use handsel_engine::Time;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// What holds back one rule, one message, or the agent as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    /// The rule or message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<SmolStr>,
    #[serde(flatten)]
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Cause {
    NoRuleArmed,
    /// The role has no message that it has not sent.
    NothingToSend,
    ConditionFalse {
        condition: String,
    },
    NotEnabled {
        why: String,
    },
    /// The policy did not admit it.
    Declined {
        reason: Option<SmolStr>,
    },
    /// The policy did not admit it, and these children of the state are preferred to it.
    Outranked {
        by: Vec<SmolStr>,
    },
    Waiting {
        until: Time,
        reason: Option<SmolStr>,
    },
    /// It was admitted, but cannot be carried out.
    Unworkable {
        why: String,
    },
    PolicyFailed {
        error: String,
    },
    /// The agent has yet to consider it, or its policy has yet to answer.
    Deciding,
    /// The role is played from outside, and has this move open to it.
    Outside,
    Thinking {
        until: Time,
    },
    /// Its message is on the network, and arrives then.
    OnItsWay {
        until: Time,
    },
    /// The network lost its message. It may be going to try again.
    Lost {
        until: Option<Time>,
    },
    /// It has crashed, perhaps for good.
    Down {
        until: Option<Time>,
    },
}

impl Hold {
    pub(crate) fn on(subject: &SmolStr, cause: Cause) -> Self {
        Self { subject: Some(subject.clone()), cause }
    }
}

impl Cause {
    pub(crate) fn is_obstacle(&self) -> bool {
        matches!(self, Self::Unworkable { .. })
    }

    /// Whether it comes of the agent's circumstances, and holds back all its rules.
    pub(crate) fn is_hindrance(&self) -> bool {
        matches!(
            self,
            Self::Thinking { .. } | Self::OnItsWay { .. } | Self::Lost { .. } | Self::Down { .. }
        )
    }

    /// When it is expected to be over.
    pub fn until(&self) -> Option<Time> {
        match *self {
            Self::Waiting { until, .. } | Self::Thinking { until } | Self::OnItsWay { until } => {
                Some(until)
            }
            Self::Lost { until } | Self::Down { until } => until,
            _ => None,
        }
    }
}

impl From<Cause> for Hold {
    fn from(cause: Cause) -> Self {
        Self { subject: None, cause }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self.subject.as_deref().unwrap_or_default();
        let aside = |reason: &Option<SmolStr>| {
            reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default()
        };
        match &self.cause {
            Cause::NoRuleArmed => f.write_str("no rule is armed"),
            Cause::NothingToSend => f.write_str("it has nothing left to send"),
            Cause::ConditionFalse { condition } => {
                write!(f, "`{subject}` waits for `{condition}`, which is false")
            }
            Cause::NotEnabled { why } if why.contains(&format!("`{subject}`")) => f.write_str(why),
            Cause::NotEnabled { why } => write!(f, "`{subject}` cannot fire, as {why}"),
            Cause::Declined { reason } => write!(f, "it declines `{subject}`{}", aside(reason)),
            Cause::Outranked { by } => write!(f, "`{subject}` is outranked by {}", by.join(", ")),
            Cause::Waiting { until, reason } => {
                write!(f, "`{subject}` waits until {until}{}", aside(reason))
            }
            Cause::Unworkable { why } => write!(f, "`{subject}` cannot be done: {why}"),
            Cause::PolicyFailed { error } => write!(f, "its policy failed: {error}"),
            Cause::Deciding => write!(f, "it is deciding on `{subject}`"),
            Cause::Outside => write!(f, "`{subject}` is left to a party outside"),
            Cause::Thinking { until } => write!(f, "it is thinking until {until}"),
            Cause::OnItsWay { until } => write!(f, "`{subject}` is on its way until {until}"),
            Cause::Lost { until: None } => write!(f, "the network lost `{subject}`"),
            Cause::Lost { until: Some(until) } => {
                write!(f, "the network lost `{subject}`, and it tries again at {until}")
            }
            Cause::Down { until: None } => f.write_str("it has crashed for good"),
            Cause::Down { until: Some(until) } => {
                write!(f, "it has crashed, and is down until {until}")
            }
        }
    }
}
