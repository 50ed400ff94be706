//! The live evolution graph: a node for each state met so far, shared between enactments.

mod expand;
mod node;
mod ranking;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub(crate) use self::node::Branch;
pub use self::node::{Child, Choice, Node, Step};
use crate::bits::Bits;
use crate::machine::Consequences;
use crate::protocol::Protocol;

/// The bytes of nodes that a graph keeps unless told otherwise.
pub const DEFAULT_CACHE_BYTES: usize = 64 << 20;

/// Numbers the generations of all graphs, so that a [`Place`] fits only the one that it came from.
static GENERATIONS: AtomicU32 = AtomicU32::new(0);

/// Where a state's node was last seen. Only a hint: the state's bits are the truth.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    generation: u32,
    index: u32,
}

/// The nodes made since the cache was last emptied. They never move, so they are read without a lock.
struct Generation {
    number: u32,
    nodes: boxcar::Vec<Node>,
    indices: Mutex<FxHashMap<Bits, u32>>,
    bytes: AtomicUsize,
}

impl Generation {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            number: GENERATIONS.fetch_add(1, Ordering::Relaxed),
            nodes: boxcar::Vec::new(),
            indices: Mutex::default(),
            bytes: AtomicUsize::new(0),
        })
    }
}

struct Shared {
    protocol: Arc<Protocol>,
    start: Bits,
    opening: Consequences,
    cache_bytes: usize,
    current: Mutex<Arc<Generation>>,
}

/// A view of a protocol's evolution graph. Clones share their nodes.
///
/// The cache is bounded by starting a new generation when it is full. A view moves on to the new
/// one, and lets go of the old, in [`Graph::refresh`]: call that between steps.
#[derive(Clone)]
pub struct Graph {
    shared: Arc<Shared>,
    generation: Arc<Generation>,
}

impl Graph {
    pub fn new(protocol: impl Into<Arc<Protocol>>) -> Self {
        Self::with_cache_bytes(protocol, DEFAULT_CACHE_BYTES)
    }

    pub fn with_cache_bytes(protocol: impl Into<Arc<Protocol>>, cache_bytes: usize) -> Self {
        let protocol = protocol.into();
        let opened = protocol.machine.opened();
        let generation = Generation::new();
        let current = Mutex::new(generation.clone());
        let shared = Shared {
            protocol,
            start: opened.state,
            opening: opened.consequences,
            cache_bytes,
            current,
        };
        Self { shared: Arc::new(shared), generation }
    }

    #[inline]
    pub fn protocol(&self) -> &Arc<Protocol> {
        &self.shared.protocol
    }

    /// What the `initially` move does.
    #[inline]
    pub fn opening(&self) -> &Consequences {
        &self.shared.opening
    }

    /// The number of nodes in this view.
    pub fn cached_nodes(&self) -> usize {
        self.generation.nodes.count()
    }

    /// Leaves this view's nodes behind if they have filled the cache.
    #[inline]
    pub fn refresh(&mut self) {
        if self.generation.bytes.load(Ordering::Relaxed) > self.shared.cache_bytes {
            let mut current = self.shared.current.lock();
            if current.bytes.load(Ordering::Relaxed) > self.shared.cache_bytes {
                *current = Generation::new();
            }
            self.generation = current.clone();
        }
    }

    pub(crate) fn start(&self) -> (&Bits, Place) {
        let start = &self.shared.start;
        // The start is nearly always the first node made.
        match self.generation.nodes.get(0) {
            Some(first) if first.state == *start => (start, self.place(0)),
            _ => (start, self.place(self.intern(start))),
        }
    }

    #[inline]
    fn place(&self, index: u32) -> Place {
        Place { generation: self.generation.number, index }
    }

    #[inline]
    pub(crate) fn node(&self, state: &Bits, hint: Place) -> &Node {
        let index =
            if hint.generation == self.generation.number { hint.index } else { self.intern(state) };
        &self.generation.nodes[index as usize]
    }

    /// Where a branch of one of this view's nodes leads.
    #[inline]
    pub(crate) fn follow(&self, branch: &Branch) -> Place {
        self.place(*branch.target.get_or_init(|| self.intern(&branch.state)))
    }

    #[cold]
    fn intern(&self, state: &Bits) -> u32 {
        let Generation { nodes, indices, bytes, .. } = &*self.generation;
        if let Some(index) = indices.lock().get(state) {
            return *index;
        }
        let node = Node::expand(self.protocol(), state);
        *indices.lock().entry(state.clone()).or_insert_with(|| {
            bytes.fetch_add(node.bytes(), Ordering::Relaxed);
            nodes.push(node) as u32
        })
    }
}
