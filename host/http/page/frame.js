// What surrounds every view: the bar at the top, the banners and the footer.

/** @import { Cluster, Overview } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @import { Place } from "./place.js" */
import { element } from "./dom.js";
import { count, counted, duration, legible } from "./format.js";
import { callout, icon, muted } from "./parts.js";
import { linkTo } from "./place.js";
import { switchTheme } from "./theme.js";

/**
 * `unreachable` says why lagline could not be asked, and `isPaused` that it was not. `overview` is then an old one.
 * @typedef {{place: Place, overview: Overview | null, cluster: Cluster | null, unreachable: string | null,
 *   isPaused: boolean}} Situation
 */

const SECTIONS = { groups: "Groups", topics: "Topics", alerts: "Alerts", pipeline: "Pipeline" };

/** @param {Situation} situation */
function tabs({ place, cluster, unreachable }) {
  const failing = cluster
    ? cluster.troubles.length + cluster.plugins.filter((plugin) => plugin.error !== null).length
    : 0;
  /** @type {Record<string, [number, string] | undefined>} */
  const tallies = unreachable
    ? {}
    : { alerts: [cluster?.firing_alerts ?? 0, "firing"], pipeline: [failing, "failing"] };
  const links = Object.entries(SECTIONS).map(([section, title]) => {
    const [tally, meaning] = tallies[section] ?? [0, ""];
    const mark = tally > 0 && element("span.tally", {}, count(tally), element("span.unseen", {}, ` ${meaning}`));
    return element(
      "a",
      { key: section, href: linkTo(place, section), "aria-current": section === place.section && "page" },
      title,
      mark,
    );
  });
  return element("nav.tabs", { "aria-label": "Views" }, links);
}

/** @param {Situation} situation */
function clusterChoice({ place, overview, cluster }) {
  const clusters = overview?.clusters ?? [];
  if (cluster && clusters.length === 1)
    return cluster.name !== "default" && element("span.cluster", {}, legible(cluster.name, 40));
  const options = clusters.map(({ path, name, stale }) =>
    element("option", { key: path, value: path }, `${legible(name, 40)}${stale ? " (stale)" : ""}`),
  );
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => location.assign(linkTo({ cluster: target.value }, place.section));
  return options.length > 0 && element("select", { "aria-label": "Cluster", value: place.cluster, onchange }, options);
}

/** @param {Situation} situation */
function freshness({ cluster, unreachable, isPaused }) {
  if (unreachable) return element("span.freshness.bad", {}, icon("warning"), "Offline");
  if (isPaused) return element("span.freshness.plain", {}, icon("pause"), "Paused");
  if (!cluster) return null;
  if (cluster.stale) return element("span.freshness.bad", {}, icon("warning"), "Stale");
  const age = duration(cluster.age_seconds === null ? null : Math.round(cluster.age_seconds));
  return element("span.freshness", { class: cluster.up ? "good" : "warn" }, icon("clock"), muted(`Data ${age} old`));
}

/** @param {Situation} situation */
function banner({ place, cluster, unreachable }) {
  if (unreachable) {
    return callout(
      "bad",
      "warning",
      "lagline is not answering",
      `${unreachable} Figures are hidden until it does. The page keeps trying.`,
    );
  }
  if (!cluster) return null;
  const { snapshot, age_seconds: age, troubles } = cluster;
  const why = place.section !== "pipeline" && element("a", { href: linkTo(place, "pipeline") }, "See the pipeline");
  if (!snapshot) {
    // Screen readers read a banner again when it changes, so they are spared the running age.
    const since =
      age !== null && element("span", { "aria-hidden": "true" }, `The last snapshot is ${duration(age)} old. `);
    const cause = troubles.length > 0 && `Last error: ${legible(troubles[0])}. `;
    return callout(
      "bad",
      "warning",
      age === null ? "There is no data yet" : "The data is stale",
      since,
      "Figures are hidden until there is a fresh one. ",
      cause,
      why,
    );
  }
  if (!cluster.up)
    return callout("warn", "warning", "Kafka is not answering", "These figures are from the last snapshot. ", why);
  const gaps = [
    !snapshot.listing_complete && "Some groups may be missing. ",
    snapshot.unknown_groups > 0 && `${counted(snapshot.unknown_groups, "group")} could not be read. `,
  ];
  return gaps.some(Boolean) && callout("warn", "question", "The data is incomplete", gaps, why);
}

/** @param {Situation} situation */
function footer({ overview }) {
  /** @type {(keys: string[], effect: string) => Child} */
  const hint = (keys, effect) =>
    element(
      "span",
      {},
      keys.map((key) => element("kbd", {}, key)),
      effect,
    );
  return element(
    "footer",
    {},
    element("span", {}, `lagline ${overview?.version ?? ""}`),
    element("a", { href: "api/v1/openapi.json" }, "API"),
    element("span.hints", {}, hint(["/"], "search"), hint(["j", "k"], "rows"), hint(["1", "2", "3", "4"], "views")),
  );
}

/**
 * @param {Situation} situation
 * @param {Child[]} content
 */
export function frame(situation, content) {
  const { place, cluster, isPaused } = situation;
  const shard = cluster?.shard;
  const top = element(
    "div.top",
    {},
    element("a.brand", { href: linkTo(place, "groups") }, element("img", { src: "page/icon.svg", alt: "" }), "lagline"),
    tabs(situation),
    clusterChoice(situation),
    shard &&
      element(
        "span.cluster",
        { title: "The other shards have the other groups" },
        `Shard ${shard.index} of ${shard.count}`,
      ),
    freshness(situation),
    element(
      "button.theme",
      { type: "button", "aria-label": "Switch between light and dark", onclick: switchTheme },
      icon("moon"),
    ),
  );
  const skip = element("button.skip.button", { type: "button", onclick: focusHeading }, "Skip to the content");
  const view = element("div.view", { key: `${place.cluster}/${place.section}/${place.item}` }, content);
  return [
    element("header", {}, skip, top),
    element("main", { class: isPaused && "paused" }, element("div.banner", { role: "alert" }, banner(situation)), view),
    footer(situation),
  ];
}

export function focusHeading() {
  document.querySelector("h1")?.focus({ preventScroll: true });
}
