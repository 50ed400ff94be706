//! The sizes past which input is refused.

/// Bytes in one source file.
pub const SOURCE_BYTES: usize = 4 << 20;
/// Bytes in one field, or one column of a belief.
pub const VALUE_BYTES: usize = 1 << 20;
/// Files brought in by `use`.
pub const FILES: usize = 256;
/// Depth of an expression, with its `define`s written out, of protocol composition, and of a `json`
/// value.
pub const NESTING: usize = 100;
/// Expression nodes in a protocol or an agent, with its `define`s written out.
pub const EXPRESSION_NODES: usize = 1_000_000;
/// Tests in a rule's conditions, which are solved by backtracking.
pub const RULE_TESTS: usize = 200;
/// Roles in a protocol.
pub const ROLES: usize = 64;
/// Messages, facts, commitments, constraints or outcomes in a protocol, each.
pub const DECLARATIONS: usize = 2_000;
/// Commitments with `per` in a protocol.
pub const TEMPLATES: usize = 64;
/// Fields of a message, or columns of a belief.
pub const FIELDS: usize = 256;
/// Bits in a protocol's state.
pub const STATE_BITS: usize = 16_000;
/// The number after `repeat`.
pub const REPEATS: u32 = 1_000_000;
/// Comparisons that mention one message.
pub const COMPARISONS: usize = 64;
/// Those of them that decide the next state, and so multiply the message's successors.
pub const BRANCHING_COMPARISONS: usize = 12;
/// Steps of decision diagram operations in one analysis. Each makes at most one node.
pub const DIAGRAM_STEPS: usize = 1 << 25;
/// Nodes in a drawn evolution tree.
pub const TREE_NODES: usize = 5_000;
/// States that a list of events without fields may leave open at once.
pub const OPEN_READINGS: usize = 10_000;
/// Errors or warnings reported at once.
pub const DIAGNOSTICS: usize = 50;
