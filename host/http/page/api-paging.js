// Fetches all of one group or one topic, page by page when it is too large for a single response.

/** @import { Get, GroupDetail, Page, Position, TopicDetail } from "./api.js" */
import { ApiError } from "./api.js";
import { worstInstanceFirst } from "./status.js";

const HTTP_RESPONSE_TOO_LARGE = 422;
const MAX_ROWS_PER_PAGE = 20_000;

/**
 * @param {Get} get
 * @param {string} path
 * @returns {Promise<any>} The response, or `null` if it would be too large.
 */
async function getUnlessTooLarge(get, path) {
  try {
    return await get(path);
  } catch (error) {
    if (error instanceof ApiError && error.status === HTTP_RESPONSE_TOO_LARGE) return null;
    throw error;
  }
}

/**
 * Long names make rows large, so the page size shrinks until a page fits in a response.
 * @param {Get} get
 * @param {string} path
 * @returns {Promise<any[]>}
 */
async function getAllPages(get, path) {
  const pages = [];
  let limit = MAX_ROWS_PER_PAGE;
  let offset = 0;
  let total = Infinity;
  while (offset < total) {
    const pagePath = `${path}?offset=${offset}&limit=${limit}`;
    /** @type {Page | null} */
    const page = limit > 1 ? await getUnlessTooLarge(get, pagePath) : await get(pagePath);
    if (page === null) {
      limit = Math.ceil(limit / 4);
      continue;
    }
    pages.push(page);
    offset += limit;
    total = page.total;
  }
  return pages;
}

/**
 * Pages may come from different snapshots, so one row can appear on two pages.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string | number} keyOf
 */
function withoutDuplicates(rows, keyOf) {
  const rowsByKey = new Map(rows.map((row) => [keyOf(row), row]));
  return [...rowsByKey.values()];
}

/**
 * A topic or an instance whose partitions span several pages has a row on each of them. This merges those rows.
 * @template {{partitions: Position[]}} Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 * @returns {Row[]}
 */
function mergeSplitRows(rows, keyOf) {
  /** @type {Map<string, Row>} */
  const merged = new Map();
  for (const row of rows) {
    const earlier = merged.get(keyOf(row));
    merged.set(keyOf(row), earlier ? { ...earlier, partitions: earlier.partitions.concat(row.partitions) } : row);
  }
  return [...merged.values()];
}

/**
 * @param {Get} get
 * @param {string} path
 * @returns {Promise<GroupDetail>}
 */
export async function getWholeGroup(get, path) {
  const unpaged = await getUnlessTooLarge(get, path);
  if (unpaged) return unpaged;

  /** @type {GroupDetail[]} */
  const pages = await getAllPages(get, path);
  const group = { ...pages[0] };
  const topics = pages.flatMap((page) => page.topics);
  group.topics = mergeSplitRows(topics, (topic) => topic.topic_path);
  if (group.instances) {
    const instances = pages.flatMap((page) => page.instances ?? []);
    group.instances = mergeSplitRows(instances, (instance) => instance.member_id).sort(worstInstanceFirst);
  }
  if (group.unassigned) {
    const partitions = pages.flatMap((page) => page.unassigned?.partitions ?? []);
    group.unassigned = { ...group.unassigned, partitions };
  }
  return group;
}

/**
 * @param {Get} get
 * @param {string} path
 * @returns {Promise<TopicDetail>}
 */
export async function getWholeTopic(get, path) {
  const unpaged = await getUnlessTooLarge(get, path);
  if (unpaged) return unpaged;

  /** @type {TopicDetail[]} */
  const pages = await getAllPages(get, path);
  const partitions = pages.flatMap((page) => page.partitions);
  const groups = pages.flatMap((page) => page.groups);
  return {
    ...pages[0],
    partitions: withoutDuplicates(partitions, (row) => row.partition),
    groups: withoutDuplicates(groups, (row) => row.group_path),
  };
}
