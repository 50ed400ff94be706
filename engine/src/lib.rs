//! The pure core of Handsel: the `.hsl` language, the step function, commitments and preferences.
//!
//! Nothing here does I/O, reads a clock or draws a random number. A [`Module`] compiles to a
//! [`Protocol`], a [`Graph`] caches its states, and [`Enactment::step`] moves through them.
//!
//! ```
//! use handsel_engine::{Enactment, Graph, Move, Protocol, Time};
//!
//! let protocol: Protocol = "protocol Greeting { roles a, b; message hello: a -> b }".parse()?;
//! let hello = protocol.message("hello")?;
//! let graph = Graph::new(protocol);
//! let mut enactment = Enactment::begin(&graph, Time::EPOCH);
//! assert!(enactment.step(&graph, Move::Send(hello, &[]), Time::EPOCH).is_ok());
//! assert!(enactment.step(&graph, Move::Send(hello, &[]), Time::EPOCH).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod bits;
mod commitment;
mod compile;
pub mod compiled;
mod condition;
mod diagnostic;
mod enactment;
mod graph;
mod ids;
pub mod limits;
mod machine;
mod module;
mod per;
mod picture;
mod preference;
mod property;
mod protocol;
mod script;
mod source;
mod symbolic;
mod syntax;
mod term;
mod unknown;
mod value;

/// The compiled form of agents, for the code that runs their rules.
pub mod rules {
    pub use crate::compile::{Formula, Terms};
    pub use crate::condition::{Column, Condition, Pattern, Test};
    pub use crate::ids::{BeliefId, RuleId, VariableId};
    pub use crate::script::{
        Action, Aggregate, Belief, Fold, Parameter, Question, Rule, Script, Sending, Trigger,
    };
    pub use crate::term::{Comparison, FieldRef, Local, Reading, Relation, Scope, Term, Undefined};
    pub use crate::value::{Operator, Overflow};
}

pub use rust_decimal::Decimal;

pub use crate::advice::{Advice, Prospect};
pub use crate::commitment::{
    Change, Commitment, CommitmentState, Deadline, Instance, Lapse, Late, States, Timeout,
};
pub use crate::diagnostic::{Diagnostic, Diagnostics, Severity};
pub use crate::enactment::{
    Aim, Enactment, Move, Obligation, Readings, Refusal, Routine, Sight, Trail, Viewer,
};
pub use crate::graph::{Child, Choice, DEFAULT_CACHE_BYTES, Graph, Node, NodeKey, Regime, Step};
pub use crate::ids::{Bit, CommitmentId, MessageId, OutcomeId, RoleId, Roles};
pub use crate::machine::{Consequences, Remainder};
pub use crate::module::{CompileError, Loader, Module, NoFiles};
pub use crate::per::{Gauge, INSTANCES_COUNTED, Per};
pub use crate::picture::{Arrow, Picture, Shape, TreeTooLarge, Vertex, mermaid_text};
pub use crate::protocol::{Event, Message, Protocol, Repeat};
pub use crate::source::Source;
pub use crate::syntax::is_name;
pub use crate::unknown::Unknown;
pub use crate::value::{
    Duration, Fields, Period, Time, TimeError, Type, Typed, Value, ValueError, Zone,
};
