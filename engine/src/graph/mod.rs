//! The live evolution graph: a node for each state met so far, shared between enactments.

mod expand;
mod node;
mod ranking;
mod regime;

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub(crate) use self::expand::moves;
pub(crate) use self::node::Branch;
pub use self::node::{Child, Choice, Node, Step};
pub use self::regime::Regime;
use crate::bits::Bits;
use crate::enactment::Mould;
use crate::ids::MessageId;
use crate::machine::Consequences;
use crate::protocol::Protocol;

/// The bytes of nodes that a graph keeps unless told otherwise.
pub const DEFAULT_CACHE_BYTES: usize = 64 << 20;

const FIRST_NODES: usize = 128;

/// Numbers the generations of all graphs, so that a [`NodeKey`] fits only the one that it came
/// from.
static GENERATIONS: AtomicU32 = AtomicU32::new(0);

/// Tells a node from every other in this process. A state gets a new one when the cache is emptied,
/// so it is only ever a hint, and is never stored: the state's bits are the truth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeKey {
    generation: u32,
    index: u32,
}

impl NodeKey {
    /// Counts the nodes in the cache from 0.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// The nodes made since the cache was last emptied. They never move, so they are read without a
/// lock.
struct Generation {
    number: u32,
    /// The first nodes made are the most visited, and are the quickest to find.
    first_nodes: [OnceLock<Node>; FIRST_NODES],
    later_nodes: boxcar::Vec<Node>,
    indices: Mutex<FxHashMap<Bits, u32>>,
    start: OnceLock<u32>,
    /// By node, message and inputs: the sends that were taken though they were not enabled.
    deviations: Kept<(u32, MessageId, u64), Branch>,
    /// What moves did to numbered instances.
    tellings: Kept<Consequences, Consequences>,
    bytes: AtomicUsize,
}

impl Generation {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            number: GENERATIONS.fetch_add(1, Ordering::Relaxed),
            first_nodes: [const { OnceLock::new() }; FIRST_NODES],
            later_nodes: boxcar::Vec::new(),
            indices: Mutex::default(),
            start: OnceLock::new(),
            deviations: Kept::default(),
            tellings: Kept::default(),
            bytes: AtomicUsize::new(0),
        })
    }
}

/// Values that are made once for each key, and never move.
struct Kept<K, V> {
    values: boxcar::Vec<V>,
    indices: Mutex<FxHashMap<K, usize>>,
}

impl<K, V> Default for Kept<K, V> {
    fn default() -> Self {
        Self { values: boxcar::Vec::new(), indices: Mutex::default() }
    }
}

impl<K: Eq + std::hash::Hash, V> Kept<K, V> {
    fn get_or_make(&self, key: K, make: impl FnOnce(&K) -> V) -> &V {
        &self.values
            [*self.indices.lock().entry(key).or_insert_with_key(|key| self.values.push(make(key)))]
    }
}

struct Shared {
    protocol: Arc<Protocol>,
    regime: Regime,
    /// For each of the protocol's templates.
    of_instances: Vec<Graph>,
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
        Self::made(protocol.into(), Regime::default(), cache_bytes)
    }

    /// The graph of the same protocol under another regime, with a cache of its own.
    pub fn under(self, regime: Regime) -> Self {
        if regime == *self.regime() {
            return self;
        }
        Self::made(self.protocol().clone(), regime, self.shared.cache_bytes)
    }

    fn made(protocol: Arc<Protocol>, regime: Regime, cache_bytes: usize) -> Self {
        // A message has been judged by the time that an instance hears it.
        let lenient = Regime { is_lenient: true, ..regime.clone() };
        let templates = protocol.templates.iter();
        let of_instances = templates
            .map(|it| Self::made(it.protocol.clone(), lenient.clone(), cache_bytes))
            .collect();
        let opened = protocol.machine.opened();
        let generation = Generation::new();
        let current = Mutex::new(generation.clone());
        let shared = Shared {
            protocol,
            regime,
            of_instances,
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

    #[inline]
    pub fn regime(&self) -> &Regime {
        &self.shared.regime
    }

    pub(crate) fn mould(&self, position: usize) -> Mould<'_> {
        Mould {
            template: &self.protocol().templates[position],
            graph: &self.shared.of_instances[position],
        }
    }

    pub(crate) fn deviation(
        &self,
        (node, message, inputs): (&Node, MessageId, u64),
        make: impl FnOnce() -> Branch,
    ) -> &Branch {
        self.generation.deviations.get_or_make((node.key.index, message, inputs), |_| {
            let branch = make();
            self.generation.bytes.fetch_add(2 * branch.bytes(), Ordering::Relaxed);
            branch
        })
    }

    /// Gives consequences that no branch has as long a life as a branch's.
    pub(crate) fn keep(&self, consequences: Consequences) -> &Consequences {
        self.generation.tellings.get_or_make(consequences, |consequences| {
            let bytes = size_of::<Consequences>() + size_of_val(consequences.changes.as_slice());
            self.generation.bytes.fetch_add(3 * bytes, Ordering::Relaxed);
            consequences.clone()
        })
    }

    /// What the `initially` move does.
    #[inline]
    pub fn opening(&self) -> &Consequences {
        &self.shared.opening
    }

    /// The number of nodes in this view.
    pub fn cached_nodes(&self) -> usize {
        self.generation.indices.lock().len()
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

    #[inline]
    pub(crate) fn start(&self) -> (&Bits, NodeKey) {
        let start = &self.shared.start;
        (start, self.place(*self.generation.start.get_or_init(|| self.intern(start))))
    }

    #[inline]
    fn place(&self, index: u32) -> NodeKey {
        NodeKey { generation: self.generation.number, index }
    }

    #[inline(always)]
    pub(crate) fn node(&self, state: &Bits, hint: NodeKey) -> &Node {
        self.cached(hint).unwrap_or_else(|| self.find(state))
    }

    /// The node with this key, if it is of this view's generation.
    #[inline(always)]
    pub(crate) fn cached(&self, key: NodeKey) -> Option<&Node> {
        let Generation { number, first_nodes, later_nodes, .. } = &*self.generation;
        match first_nodes.get(key.index()) {
            _ if key.generation != *number => None,
            Some(first) => first.get(),
            None => later_nodes.get(key.index() - FIRST_NODES),
        }
    }

    #[cold]
    fn find(&self, state: &Bits) -> &Node {
        self.cached(self.place(self.intern(state)))
            .expect("a node is stored before its index is given out")
    }

    /// Where a branch of one of this view's nodes leads.
    #[inline]
    pub(crate) fn follow(&self, branch: &Branch) -> NodeKey {
        self.place(*branch.target.get_or_init(|| self.intern(&branch.state)))
    }

    #[cold]
    fn intern(&self, state: &Bits) -> u32 {
        let Generation { first_nodes, later_nodes, indices, bytes, .. } = &*self.generation;
        if let Some(index) = indices.lock().get(state) {
            return *index;
        }
        let node = Node::expand(self.protocol(), state);
        let mut indices = indices.lock();
        let index = indices.len() as u32;
        *indices.entry(state.clone()).or_insert_with(|| {
            bytes.fetch_add(node.bytes(), Ordering::Relaxed);
            let node = Node { key: self.place(index), ..node };
            match first_nodes.get(index as usize) {
                Some(first) => _ = first.set(node),
                None => _ = later_nodes.push(node),
            }
            index
        })
    }
}
