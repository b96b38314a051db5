//! Which brokers there are, and finding one that tells the cluster's layout.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lagline_engine::cluster::Layout;
use lagline_engine::{BrokerId, Fault, FaultKind};
use tokio::time::timeout;

use super::Settings;
use super::layout::{self, Addresses};
use super::link::Link;
use crate::errors::{no_answer, no_broker};

/// How many brokers' faults one message quotes.
const FAULTS_QUOTED: usize = 3;

pub struct Directory {
    settings: Arc<Settings>,
    /// Kept for the pauses after a refused sign-in. Their connections are not.
    bootstrap: Vec<Link>,
    links: RefCell<BTreeMap<BrokerId, Rc<Link>>>,
    turn: Cell<usize>,
}

impl Directory {
    pub fn new(settings: Arc<Settings>) -> Self {
        let bootstrap = settings.bootstrap.iter().map(|it| Link::new(it.clone(), settings.clone())).collect();
        Self { settings, bootstrap, links: RefCell::default(), turn: Cell::new(0) }
    }

    pub fn link(&self, broker: BrokerId) -> Result<Rc<Link>, Fault> {
        let link = self.links.borrow().get(&broker).cloned();
        link.ok_or_else(|| FaultKind::Unreachable.because("the cluster does not list it among its live brokers"))
    }

    pub async fn layout(&self, within: Duration, in_all: Duration) -> Result<Layout, Fault> {
        let mut faults = Vec::new();
        let search = async {
            if let Some(layout) = self.ask_known_brokers(within, &mut faults).await {
                return Some(layout);
            }
            let addresses = self.bootstrap(within, &mut faults).await?;
            if !self.adopt(addresses) {
                return None;
            }
            self.ask_known_brokers(within, &mut faults).await
        };
        timeout(in_all, search).await.ok().flatten().ok_or_else(|| summarise(faults))
    }

    /// Asks one broker at a time, since the answer is large: the connected ones, then whichever connects first.
    async fn ask_known_brokers(&self, within: Duration, faults: &mut Vec<Fault>) -> Option<Layout> {
        let (mut connected, others): (Vec<_>, Vec<_>) =
            self.links.borrow().values().cloned().partition(|link| link.is_connected());
        // Brokers take turns, so that one whose view is out of date is not believed for ever.
        let turn = self.turn.replace(self.turn.get().wrapping_add(1)) % connected.len().max(1);
        connected.rotate_left(turn);
        let connecting: FuturesUnordered<_> =
            others.into_iter().map(async |link| link.connect(within).await.map(|()| link)).collect();

        let mut candidates = futures_util::stream::iter(connected).map(Ok).chain(connecting);
        let rebootstraps = self.settings.rebootstraps.load(Ordering::Relaxed);
        while let Some(candidate) = candidates.next().await {
            match async { candidate?.with(within, layout::read).await }.await {
                Ok((layout, addresses)) => {
                    self.adopt(addresses);
                    return Some(layout);
                }
                Err(fault) => faults.push(fault),
            }
            if rebootstraps != self.settings.rebootstraps.load(Ordering::Relaxed) {
                self.links.borrow_mut().clear();
                break;
            }
        }
        None
    }

    /// Tries every bootstrap address at once, so that a dead one delays nothing.
    async fn bootstrap(&self, within: Duration, faults: &mut Vec<Fault>) -> Option<Addresses> {
        let ask_once = async |link: &Link| {
            let brokers = link.with(within, layout::brokers).await;
            link.disconnect();
            brokers
        };
        let mut answers: FuturesUnordered<_> = self.bootstrap.iter().map(ask_once).collect();
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(addresses) => return Some(addresses),
                Err(fault) => faults.push(fault),
            }
        }
        None
    }

    /// Keeps the links of brokers that are where they were, and tells whether any is new.
    pub fn adopt(&self, addresses: Addresses) -> bool {
        let mut links = self.links.borrow_mut();
        links.retain(|id, link| addresses.get(id) == Some(&link.address));
        let kept = links.len();
        for (id, address) in addresses {
            links.entry(id).or_insert_with(|| Rc::new(Link::new(address, self.settings.clone())));
        }
        links.len() > kept
    }
}

fn summarise(mut faults: Vec<Fault>) -> Fault {
    faults.sort_by(|a, b| a.reason.cmp(&b.reason));
    faults.dedup();
    if let Some(answered) = faults.iter().find(|fault| fault.kind != FaultKind::Unreachable) {
        return answered.clone();
    }
    if faults.is_empty() {
        faults.push(no_answer());
    }
    let quoted: Vec<_> = faults.iter().take(FAULTS_QUOTED).map(|fault| &*fault.reason).collect();
    no_broker(&quoted.join("; "))
}
