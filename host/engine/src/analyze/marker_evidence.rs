//! Learns from where a commit comes to rest whether transaction markers follow it, for when records cannot be read.
//!
//! A transaction ends with a marker, which takes an offset. Many consumers commit just past their last record, so on a
//! transactional topic they stay a marker or two short of the end.

/// The most trailing markers that are expected. One is left by each transaction that overlapped with the last.
pub(super) const MAX_MARKERS: u8 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct MarkerEvidence {
    /// The commit has reached the end, so this position leaves no markers unread.
    pub has_reached_end: bool,
    /// The distance from the end at which the commit has come to rest twice running, or 0.
    usual_distance: u8,
    last_distance: u8,
    /// The present commit has already been counted as a rest.
    is_counted: bool,
}

impl MarkerEvidence {
    /// `distance` is from the commit to the end. A rest is a cycle in which neither of them has moved.
    #[inline]
    pub fn observe(&mut self, distance: u64, commit_has_moved: bool, log_has_grown: bool) {
        self.is_counted &= !commit_has_moved;
        let is_a_rest = !commit_has_moved && !log_has_grown;
        if distance == 0 {
            // A consumer that reads uncommitted records is at the end for a moment, until the marker follows.
            if is_a_rest || self.usual_distance == 0 {
                *self = Self { has_reached_end: true, ..Self::default() };
            }
        } else if is_a_rest && !self.is_counted && distance <= MAX_MARKERS.into() {
            let distance = distance as u8;
            if self.usual_distance > 0 {
                self.usual_distance = self.usual_distance.min(distance);
            } else if distance == self.last_distance {
                self.usual_distance = distance;
                self.has_reached_end = false;
            }
            self.last_distance = distance;
            self.is_counted = true;
        }
    }

    /// Call this instead of [`Self::observe`] when a read has found a record at the commit.
    pub fn rule_out_markers(&mut self) {
        *self = Self { has_reached_end: self.has_reached_end, ..Self::default() };
    }

    /// How many of the `distance` offsets after the commit are taken for markers. The markers at which the commit has
    /// come to rest stay markers when more records follow.
    #[inline]
    pub fn markers_within(self, distance: u64) -> u64 {
        if distance <= self.usual_distance.into() {
            distance
        } else if self.is_counted && self.last_distance <= self.usual_distance {
            self.last_distance.into()
        } else {
            0
        }
    }

    #[inline]
    pub fn encode(self) -> u64 {
        let flags = u8::from(self.has_reached_end) | u8::from(self.is_counted) << 1;
        u32::from_le_bytes([flags, self.last_distance, self.usual_distance, 0]).into()
    }

    #[inline]
    pub fn decode(number: u64) -> Self {
        let [flags, last_distance, usual_distance, _] = (number as u32).to_le_bytes();
        Self { has_reached_end: flags & 1 != 0, usual_distance, last_distance, is_counted: flags & 2 != 0 }
    }
}
