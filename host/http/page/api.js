// Sends requests to lagline's JSON API, and names the types of its responses.

// openapi.js is not a file of the page. tests/page/types.test.js generates its types from the OpenAPI document.
/** @import { components, paths } from "./openapi.js" */

/** @typedef {components["schemas"]} Schemas */
/**
 * @template {keyof paths} Path
 * @typedef {paths[Path]["get"]["responses"][200]["content"]["application/json"]} ResponseOf
 */

/** @typedef {ResponseOf<"/api/v1/clusters">} ClusterList */
/** @typedef {ResponseOf<"/api/v1/clusters/{cluster}/alerts">} AlertList */
/** @typedef {ResponseOf<"/api/v1/clusters/{cluster}/groups">} GroupList */
/** @typedef {ResponseOf<"/api/v1/clusters/{cluster}/groups/{group}">} GroupDetail */
/** @typedef {ResponseOf<"/api/v1/clusters/{cluster}/groups/{group}/history">} GroupHistory */
/** @typedef {ResponseOf<"/api/v1/clusters/{cluster}/incidents">} IncidentList */
/** @typedef {ResponseOf<"/api/v1/clusters/{cluster}/topics">} TopicList */
/** @typedef {ResponseOf<"/api/v1/clusters/{cluster}/topics/{topic}">} TopicDetail */

/** @typedef {Schemas["Alert"]} Alert */
/** @typedef {Schemas["Broker"]} Broker */
/** @typedef {Schemas["Cause"]} Cause */
/** @typedef {Schemas["Cluster"]} Cluster */
/** @typedef {Schemas["Group"]} Group */
/** @typedef {Schemas["Incident"]} Incident */
/** @typedef {Schemas["InstanceDetail"]} Instance */
/** @typedef {Schemas["Output"]} Output */
/** @typedef {Schemas["Partition"]} Partition */
/** @typedef {Schemas["Phase"]} Phase */
/** @typedef {Schemas["Plugin"]} Plugin */
/** @typedef {Schemas["Position"]} Position */
/** @typedef {Schemas["Sample"]} Sample */
/** @typedef {Schemas["Scaling"]} Scaling */
/** @typedef {Schemas["Subscription"]} Subscription */
/** @typedef {Schemas["SubscriptionDetail"]} SubscriptionDetail */
/** @typedef {Schemas["Topic"]} Topic */

/** @typedef {Group["labels"]} Labels */
/** @typedef {Group["status"]} Status */
/** @typedef {NonNullable<Group["trend"]>} Trend */
/** @typedef {NonNullable<Cluster["snapshot"]>} SnapshotSummary */
/** @typedef {Pick<GroupList, "total" | "offset" | "limit">} Page */

/** @typedef {(path: string) => Promise<any>} Get Requests a path under one cluster's routes. */

export const REQUEST_TIMEOUT_MS = 10_000;
export const NO_RESPONSE = "The request got no response.";
const HTTP_UNAUTHORIZED = 401;

/** lagline responded with an error. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {Schemas["Error"]} body
   */
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.shard = body.shard;
  }
}

/** No response arrived, or the response came from something other than lagline, such as a proxy. */
export class UnreachableError extends Error {}

/** lagline, or a proxy in front of it, no longer accepts the browser's credentials. */
export class UnauthorizedError extends Error {}

/**
 * @param {string} path The part of the path after `api/v1/`.
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function getJson(path, signal) {
  // Browsers reject a relative fetch from a page whose URL contains a password, so the base URL is rebuilt without it.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  let response;
  let body;
  try {
    response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]) });
  } catch {
    throw new UnreachableError(NO_RESPONSE);
  }
  if (response.status === HTTP_UNAUTHORIZED) throw new UnauthorizedError("The password is missing or has changed.");
  try {
    body = await response.json();
  } catch {
    throw new UnreachableError(`The response was HTTP ${response.status} without valid JSON.`);
  }
  if (response.ok) return body;
  if (typeof body?.error !== "string") throw new UnreachableError(`The response was HTTP ${response.status}.`);
  throw new ApiError(response.status, body);
}
