//! Runs the three phases of a cycle: offsets, groups, refresh.
//!
//! Lag is never understated, because each lag uses an end offset that was read after its commit was made. A commit that
//! the last cycle already saw is older than the end offsets of phase 1. Any other commit is deferred to the refresh.
//! Phases 1 and 2 therefore need not wait for each other, and a steady cycle sends both at once.

mod add_external_groups;
mod context;
mod denied_groups;
mod group_listing;
mod group_tables;
mod known_groups;
mod outdated_ends;
mod read_ahead;
mod read_groups;
mod read_offsets;
mod rebalances;
mod topic_tables;

use std::time::Duration;

use foldhash::HashSet;
use futures_util::future::LocalBoxFuture;

use self::add_external_groups::ExternalGroupAdder;
use self::context::CycleContext;
use self::denied_groups::DeniedGroups;
use self::group_listing::GroupListing;
use self::group_tables::GroupTables;
use self::known_groups::KnownGroups;
pub use self::known_groups::RememberedGroup;
use self::outdated_ends::OutdatedEnds;
use self::read_ahead::ReadAheadPlan;
use self::read_groups::{all_coordinators_are_live, read_groups};
use self::read_offsets::{fill_bounds, read_bounds};
use self::topic_tables::TopicTables;
use super::clock::Clock;
use super::cluster_client::{Cluster, OffsetSpec};
use super::error::{CycleError, ReadError};
use super::external_groups::{ExternalGroups, LeftOutGroups};
use super::responses::{Metadata, TopicMetadata};
use super::settings::CollectorSettings;
use crate::model::{Broker, HiddenGroups, Name, Snapshot, Summary};

/// What a successful cycle returns.
#[derive(Clone, Debug)]
pub struct Collected {
    pub snapshot: Snapshot,
    pub phases: PhaseTimes,
    /// What could not be read, and why.
    pub errors: Vec<ReadError>,
    /// Kafka listed no topic at all, before any filter. Missing ACLs look like this.
    pub saw_no_topics: bool,
    /// Kafka listed no group at all, before any filter. Missing ACLs look like this.
    pub saw_no_groups: bool,
    /// How many groups Kafka denied access to in this cycle. A denied group is not requested in every cycle.
    pub denied_groups: usize,
    /// All the groups that are denied at present. Pass this to the scaling snapshot.
    pub hidden_groups: HiddenGroups,
    pub left_out_external_groups: LeftOutGroups,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PhaseTimes {
    pub offsets: Duration,
    pub groups: Duration,
    pub refresh: Duration,
}

/// Runs cycles on one cluster, and remembers what each cycle needs from the one before.
#[derive(Debug)]
pub struct Collector {
    settings: CollectorSettings,
    cluster_id: Option<Name>,
    known_groups: KnownGroups,
    denied_groups: DeniedGroups,
    outdated_ends: OutdatedEnds,
    read_ahead: ReadAheadPlan,
    /// Set when the last cycle refreshed most end offsets. Phase 1 then leaves them all to the refresh.
    expects_full_refresh: bool,
    /// Topics of other shards that this shard must read, even though none of its groups is on them.
    pub requested_topics: Vec<Name>,
    /// What the source plugins gave for the next cycle.
    pub external_groups: ExternalGroups,
}

impl Collector {
    pub fn new(settings: CollectorSettings) -> Self {
        Self {
            settings,
            cluster_id: None,
            known_groups: KnownGroups::default(),
            denied_groups: DeniedGroups::default(),
            outdated_ends: OutdatedEnds::default(),
            read_ahead: ReadAheadPlan::default(),
            expects_full_refresh: false,
            requested_topics: Vec::new(),
            external_groups: ExternalGroups::default(),
        }
    }

    pub fn remembered_groups(&self) -> Vec<RememberedGroup> {
        let mut groups = self.known_groups.remember();
        groups.extend(self.denied_groups.remember());
        groups
    }

    /// Takes up the groups that an earlier process knew, except those that the settings now leave out. They are
    /// forgotten if the first cycle finds another cluster.
    pub fn restore(&mut self, cluster_id: Option<Name>, groups: Vec<RememberedGroup>) {
        self.cluster_id = cluster_id;
        for group in groups {
            if self.settings.watches_group(&group.name) && !self.settings.excluded_types.contains(&group.group_type) {
                self.known_groups.restore(group);
            }
        }
    }

    // Unboxed, the whole cycle would be compiled again in each crate that awaits it.
    #[inline(never)]
    pub fn collect<'a>(
        &'a mut self,
        cluster: &'a impl Cluster,
        clock: &'a impl Clock,
    ) -> LocalBoxFuture<'a, Result<Collected, CycleError>> {
        Box::pin(self.run_phases(cluster, clock))
    }

    async fn run_phases(&mut self, cluster: &impl Cluster, clock: &impl Clock) -> Result<Collected, CycleError> {
        let began = clock.now();
        let taken_at_unix_ms = clock.unix_ms();
        let context = CycleContext::new(cluster, clock, self.settings.timeout);
        let shard = self.settings.shard;

        // Phase 1: offsets.
        let is_full_refresh = self.expects_full_refresh;
        let specs = if is_full_refresh { &self.offset_specs()[..1] } else { self.offset_specs() };
        let plan = std::mem::take(&mut self.read_ahead);
        let (metadata, early) = plan.read_with_metadata(&context, specs).await.map_err(CycleError::Kafka)?;
        let Metadata { cluster_id, mut brokers, topics } = metadata;
        self.begin_cycle(cluster_id, began);
        self.external_groups.expand_patterns(topics.iter().map(|topic| &topic.name));
        let saw_no_topics = topics.is_empty();
        let all_coordinators_are_live = all_coordinators_are_live(&topics);
        let (mut topic_tables, all_topics) = self.first_topic_tables(topics);
        let unread_partitions = plan.store_bounds(early.offsets, specs, &mut topic_tables);
        drop(plan);
        fill_bounds(&context, &mut topic_tables, specs, &unread_partitions).await;
        let offsets_read = clock.now();

        // Phase 2: groups.
        brokers.sort_by_key(|broker| broker.id);
        brokers.dedup_by_key(|broker| broker.id);
        let broker_ids = Vec::from_iter(brokers.iter().map(|broker| broker.id));
        let Self { settings, known_groups, denied_groups, .. } = self;
        let mut listing = read_groups(
            &context,
            &broker_ids,
            all_coordinators_are_live,
            settings,
            known_groups,
            denied_groups,
            early.groups,
        )
        .await;
        denied_groups.update(&listing, known_groups);
        if let Some(all_topics) = &all_topics {
            self.add_topics_of_listed_groups(&context, &mut topic_tables, all_topics, &listing, specs).await;
        }
        let saw_no_groups = listing.complete && listing.unfiltered_count == 0 && self.external_groups.read.is_empty();
        let Self { external_groups: external, settings, known_groups, denied_groups, .. } = &*self;
        let left_out_external_groups =
            ExternalGroupAdder { external, settings, known_groups, denied_groups, tables: &topic_tables }
                .add_to(&mut listing);
        let groups_read = clock.now();

        // Phase 3: refresh.
        if is_full_refresh {
            let all_partitions = Vec::from_iter(0..topic_tables.partitions.len() as u32);
            self.read_ends(&context, &mut topic_tables, &all_partitions).await;
        }
        // If Kafka went away in mid-cycle, the last snapshot says more than a new one in which everything is unknown.
        if let Some(error) = context.error_if_all_unreachable(&broker_ids) {
            return Err(CycleError::Kafka(error));
        }
        // Pipelined requests share one timeout, so a cluster that needs half of it gets them one after another.
        if cluster.pipelines_requests() && groups_read - began < context.max_request_timeout / 2 {
            let responding = brokers.iter().filter(|broker| !context.is_unreachable(broker.id));
            self.read_ahead = ReadAheadPlan::new(self.cluster_id.clone(), responding, &topic_tables, &listing);
        }
        let denied_groups = listing.denied.len();
        let listing_complete = listing.complete;
        let mut group_tables =
            GroupTables::build(&topic_tables, &mut self.known_groups, listing, self.settings.max_positions)?;
        self.expects_full_refresh = 2 * group_tables.partitions_with_moved_commits > topic_tables.partitions.len();
        let deferred = if is_full_refresh { Vec::new() } else { group_tables.deferred_partitions() };
        let not_refreshed = self.read_ends(&context, &mut topic_tables, &deferred).await;
        self.work_out_lags(&mut topic_tables, &mut group_tables, &not_refreshed);

        let brokers: Vec<Broker> =
            brokers.iter().map(|broker| broker.to_row(!context.is_unreachable(broker.id))).collect();
        let snapshot = Snapshot {
            cluster_id: self.cluster_id.clone(),
            cluster: None,
            shard,
            taken_at_unix_ms,
            collected_in_ms: (clock.now() - began).as_millis() as u64,
            summary: Summary {
                brokers: brokers.len() as u32,
                listing_complete,
                unknown_groups: group_tables.unknown_groups,
                unsupported_groups: group_tables.unsupported_groups,
                imprecise_positions: 0,
            },
            brokers,
            topics: topic_tables.topics,
            partitions: topic_tables.partitions,
            groups: group_tables.groups,
            members: group_tables.members,
            subscriptions: group_tables.subscriptions,
            positions: group_tables.positions,
            gauges: Vec::new(),
            inputs: Vec::new(),
        };
        let phases = PhaseTimes {
            offsets: offsets_read - began,
            groups: groups_read - offsets_read,
            refresh: clock.now() - groups_read,
        };
        Ok(Collected {
            snapshot,
            phases,
            errors: context.into_errors(),
            saw_no_topics,
            saw_no_groups,
            denied_groups,
            hidden_groups: self.denied_groups.hidden_groups(),
            left_out_external_groups,
        })
    }

    /// Forgets all groups if a different cluster responds at the same address.
    fn begin_cycle(&mut self, cluster_id: Option<Name>, now: Duration) {
        if cluster_id != self.cluster_id {
            self.cluster_id = cluster_id;
            self.known_groups = KnownGroups::default();
            self.denied_groups = DeniedGroups::default();
        }
        self.denied_groups.begin_cycle(now, &mut self.known_groups);
    }

    /// Lower offsets are read first, so that a log that moves meanwhile never seems to start after its end.
    fn offset_specs(&self) -> &'static [OffsetSpec] {
        if self.settings.read_committed {
            &[OffsetSpec::Earliest, OffsetSpec::LastStable, OffsetSpec::Latest]
        } else {
            &[OffsetSpec::Earliest, OffsetSpec::Latest]
        }
    }

    /// The tables for phase 1. A shard also gets all the metadata back, because phase 2 may show that it needs more
    /// topics.
    fn first_topic_tables(&self, topics: Vec<TopicMetadata>) -> (TopicTables, Option<Vec<TopicMetadata>>) {
        if self.settings.shard.is_whole() {
            (TopicTables::new(topics, &self.settings.topics), None)
        } else {
            (self.topic_tables_of_shard(&topics, &GroupListing::default()), Some(topics))
        }
    }

    /// A shard reads its own topics, the requested ones, and the ones that its known or listed groups are on.
    fn topic_tables_of_shard(&self, all_topics: &[TopicMetadata], listing: &GroupListing) -> TopicTables {
        let external_topics = self.external_groups.watched(&self.settings).flat_map(|group| &group.topics);
        let mut needed = HashSet::from_iter(external_topics.map(|topic| &topic.name));
        needed.extend(self.known_groups.topics().chain(listing.topics()).chain(&self.requested_topics));
        let is_read = |topic: &&TopicMetadata| self.settings.shard.owns(&topic.name) || needed.contains(&topic.name);
        TopicTables::new(all_topics.iter().filter(is_read).cloned().collect(), &self.settings.topics)
    }

    /// Reads the topics of other shards that this shard's groups have started on since the last cycle.
    async fn add_topics_of_listed_groups(
        &self,
        context: &CycleContext<'_, impl Cluster, impl Clock>,
        topic_tables: &mut TopicTables,
        all_topics: &[TopicMetadata],
        listing: &GroupListing,
        specs: &[OffsetSpec],
    ) {
        let earlier = std::mem::replace(topic_tables, self.topic_tables_of_shard(all_topics, listing));
        let new_partitions = topic_tables.copy_bounds_from(&earlier);
        fill_bounds(context, topic_tables, specs, &new_partitions).await;
    }

    /// Reads the end offsets of `partitions`, and returns the partitions for which that failed.
    async fn read_ends(
        &self,
        context: &CycleContext<'_, impl Cluster, impl Clock>,
        topic_tables: &mut TopicTables,
        partitions: &[u32],
    ) -> HashSet<u32> {
        let new_bounds = read_bounds(context, topic_tables, &self.offset_specs()[1..], partitions).await;
        topic_tables.update_ends(partitions, new_bounds)
    }

    fn work_out_lags(
        &mut self,
        topic_tables: &mut TopicTables,
        group_tables: &mut GroupTables,
        not_refreshed: &HashSet<u32>,
    ) {
        self.outdated_ends.withhold(topic_tables, &group_tables.commits_past_end);
        group_tables.add_up_lags(&mut topic_tables.partitions, not_refreshed);

        // A shard sees only its own groups, so it takes each topic that it owns for consumed.
        let shard = self.settings.shard;
        if !shard.is_whole() {
            for partition in &mut topic_tables.partitions {
                partition.consumed = shard.owns(&topic_tables.topics[partition.topic as usize].name);
            }
        }
    }
}
