//! The simulator's clock, and the step that every simulated request goes through.

use std::cell::{Cell, RefCell, RefMut};
use std::time::Duration;

use futures_util::FutureExt;

use super::world::{World, timeout_error};
use crate::collect::Clock;
use crate::model::{BrokerId, KafkaError};

/// The kind of a request, and the broker that it was sent to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Metadata,
    /// A ListOffsets request of phase 1.
    Offsets(BrokerId),
    /// A ListOffsets request of phase 3.
    Refresh(BrokerId),
    ListGroups(BrokerId),
    Commits(BrokerId),
    DescribeGroups(BrokerId),
    ShareOffsets(BrokerId),
    FindCoordinators(BrokerId),
    TopicConfigs(BrokerId),
    TimestampLookups(BrokerId),
    ReadRecords,
    StableOffsets(BrokerId),
    OpenTransaction(BrokerId),
    DescribeCluster(BrokerId),
    Controller(BrokerId),
    Directories(BrokerId),
    Retention(BrokerId),
}

type Hook = Box<dyn FnMut(Request, &mut World) -> Result<(), KafkaError>>;

/// Implements the engine's cluster, background client and clock traits on a [`World`].
pub struct Sim {
    world: RefCell<World>,
    hook: RefCell<Hook>,
    pub(super) requests: RefCell<Vec<Request>>,
    now: Cell<Duration>,
    /// When the monotonic clock read zero.
    clock_origin: Cell<Duration>,
    /// How far lagline's wall clock is off, in milliseconds.
    pub clock_error: Cell<i64>,
    /// How long a request with timestamp lookups takes. Any other request takes no time, unless it times out.
    pub lookup_latency: Cell<Duration>,
}

impl Sim {
    /// The brokers are numbered from 1.
    pub fn new(brokers: BrokerId) -> Self {
        Self {
            world: World::with_brokers(brokers).into(),
            hook: RefCell::new(Box::new(|_, _| Ok(()))),
            requests: RefCell::default(),
            now: Cell::default(),
            clock_origin: Cell::default(),
            clock_error: Cell::default(),
            lookup_latency: Cell::default(),
        }
    }

    pub fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    /// Runs `hook` before each request is served. The hook may change the world, or fail the request.
    pub fn before_each(&self, hook: impl FnMut(Request, &mut World) -> Result<(), KafkaError> + 'static) {
        *self.hook.borrow_mut() = Box::new(hook);
    }

    pub fn advance(&self, length: Duration) {
        self.now.set(self.now.get() + length);
    }

    /// Starts the monotonic clock from zero again, as a new process does.
    pub fn restart_clock(&self) {
        self.clock_origin.set(self.now.get());
    }

    /// The time without [`Self::clock_error`].
    pub fn true_unix_ms(&self) -> i64 {
        1_800_000_000_000 + self.now.get().as_millis() as i64
    }

    /// The requests since the last cycle began.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.borrow().clone()
    }

    /// Records a request, and returns the world to serve it from. Without a `broker`, any broker may serve it.
    pub(super) fn receive(
        &self,
        request: Request,
        broker: Option<BrokerId>,
        timeout: Duration,
    ) -> Result<RefMut<'_, World>, KafkaError> {
        self.requests.borrow_mut().push(request);
        if let Request::TimestampLookups(_) = request {
            self.advance(self.lookup_latency.get());
        }
        let mut world = self.world();
        (self.hook.borrow_mut())(request, &mut world)?;
        let responds = |broker: &BrokerId| world.brokers.contains(broker) && !world.hung.contains(broker);
        let is_served = match broker {
            Some(broker) => responds(&broker),
            None => world.brokers.iter().any(responds),
        };
        if !is_served {
            self.advance(timeout);
            return Err(timeout_error());
        }
        Ok(world)
    }
}

impl Clock for Sim {
    fn now(&self) -> Duration {
        self.now.get() - self.clock_origin.get()
    }

    fn unix_ms(&self) -> u64 {
        (self.true_unix_ms() + self.clock_error.get()) as u64
    }

    async fn sleep(&self, length: Duration) {
        self.advance(length);
    }
}

/// Runs a future that uses only the simulator, and so is ready at once.
pub(super) fn run_now<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().expect("the simulator never makes a future wait")
}
