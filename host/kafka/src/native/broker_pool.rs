//! Keeps a client for each broker, and finds a broker that returns the cluster's metadata.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lagline_engine::BrokerId;
use lagline_engine::collect::Metadata;
use lagline_engine::model::{KafkaError, KafkaErrorKind};

use super::broker_client::BrokerClient;
use super::requests::metadata::{self, Addresses};
use crate::errors::{no_usable_broker, timed_out};
use crate::settings::Settings;

/// How many brokers' errors one message quotes.
const MAX_QUOTED_ERRORS: usize = 3;

pub struct BrokerPool {
    settings: Arc<Settings>,
    /// These clients disconnect after each use. They are kept for their pauses after a failure to authenticate.
    bootstrap_clients: Vec<BrokerClient>,
    clients: RefCell<BTreeMap<BrokerId, Rc<BrokerClient>>>,
    /// Rotates Metadata requests among the brokers, so that one with stale metadata is not believed for ever.
    rotation: Cell<usize>,
}

impl BrokerPool {
    pub fn new(settings: Arc<Settings>) -> Self {
        let bootstrap_clients =
            settings.bootstrap.iter().map(|address| BrokerClient::new(address.clone(), settings.clone())).collect();
        Self { settings, bootstrap_clients, clients: RefCell::default(), rotation: Cell::new(0) }
    }

    pub fn get(&self, broker: BrokerId) -> Result<Rc<BrokerClient>, KafkaError> {
        let client = self.clients.borrow().get(&broker).cloned();
        client.ok_or_else(|| KafkaErrorKind::Unreachable.because("the cluster does not list the broker as live"))
    }

    /// Keeps the clients of brokers whose address is unchanged, and returns whether any address is new.
    pub fn set_addresses(&self, addresses: Addresses) -> bool {
        let mut clients = self.clients.borrow_mut();
        clients.retain(|id, client| addresses.get(id) == Some(&client.address));
        let kept = clients.len();
        for (id, address) in addresses {
            clients.entry(id).or_insert_with(|| Rc::new(BrokerClient::new(address, self.settings.clone())));
        }
        clients.len() > kept
    }

    /// Tries the known brokers, and then any new ones that the bootstrap servers advertise. `timeout` is for each
    /// request, and `total_timeout` for all of them.
    pub async fn fetch_metadata(&self, timeout: Duration, total_timeout: Duration) -> Result<Metadata, KafkaError> {
        let mut errors = Vec::new();
        let search = async {
            if let Some(metadata) = self.fetch_from_known_brokers(timeout, &mut errors).await {
                return Some(metadata);
            }
            let addresses = self.bootstrap(timeout, &mut errors).await?;
            let has_new_brokers = self.set_addresses(addresses);
            if !has_new_brokers {
                return None;
            }
            self.fetch_from_known_brokers(timeout, &mut errors).await
        };
        let found = tokio::time::timeout(total_timeout, search).await;
        found.ok().flatten().ok_or_else(|| combine(errors))
    }

    /// Tries one broker at a time, because the response is large: the connected ones, then whichever connects first.
    async fn fetch_from_known_brokers(&self, timeout: Duration, errors: &mut Vec<KafkaError>) -> Option<Metadata> {
        let (mut connected, disconnected): (Vec<_>, Vec<_>) =
            self.clients.borrow().values().cloned().partition(|client| client.is_connected());
        let first = self.rotation.get() % connected.len().max(1);
        connected.rotate_left(first);
        self.rotation.set(self.rotation.get().wrapping_add(1));
        let connecting: FuturesUnordered<_> =
            disconnected.into_iter().map(async |client| client.connect(timeout).await.map(|()| client)).collect();

        let mut candidates = futures_util::stream::iter(connected).map(Ok).chain(connecting);
        let rebootstraps = self.settings.rebootstraps.load(Ordering::Relaxed);
        while let Some(candidate) = candidates.next().await {
            let result = match candidate {
                Ok(client) => client.send(timeout, metadata::fetch_all).await,
                Err(error) => Err(error),
            };
            match result {
                Ok((metadata, addresses)) => {
                    self.set_addresses(addresses);
                    return Some(metadata);
                }
                Err(error) => errors.push(error),
            }
            if rebootstraps != self.settings.rebootstraps.load(Ordering::Relaxed) {
                self.clients.borrow_mut().clear();
                break;
            }
        }
        None
    }

    /// Tries every bootstrap address at once, so that a dead one delays nothing.
    async fn bootstrap(&self, timeout: Duration, errors: &mut Vec<KafkaError>) -> Option<Addresses> {
        let list_brokers = async |client: &BrokerClient| {
            let brokers = client.send(timeout, metadata::list_brokers).await;
            client.disconnect();
            brokers
        };
        let mut results: FuturesUnordered<_> = self.bootstrap_clients.iter().map(list_brokers).collect();
        while let Some(result) = results.next().await {
            match result {
                Ok(addresses) => return Some(addresses),
                Err(error) => errors.push(error),
            }
        }
        None
    }
}

/// Prefers the error of a broker that responded. Sorting keeps the message the same from one cycle to the next.
fn combine(mut errors: Vec<KafkaError>) -> KafkaError {
    errors.sort_by(|left, right| left.message.cmp(&right.message));
    errors.dedup();
    if let Some(error) = errors.iter().find(|error| error.kind != KafkaErrorKind::Unreachable) {
        return error.clone();
    }
    if errors.is_empty() {
        errors.push(timed_out());
    }
    errors.truncate(MAX_QUOTED_ERRORS);
    no_usable_broker(&errors)
}
