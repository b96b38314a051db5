// The interface between main.js and each view.

/** @import { Cluster, Get } from "../api.js" */
/** @import { Route } from "../route.js" */
/** @import { Child } from "../virtual-dom.js" */

/** @typedef {{route: Route, onSearch: (link: string) => void}} ViewContext */
/** @typedef {{title: string, content: Child[], cacheKey?: string}} LoadedView */
/**
 * @typedef {object} View
 * @property {(context: ViewContext) => Child[]} header The part of the view that stays when there is no data to show.
 * @property {(context: ViewContext & {cluster: Cluster, get: Get}) => Promise<LoadedView>} load
 * @property {boolean} [worksWithoutSnapshot] Whether the view also loads when the cluster has no fresh snapshot.
 */

export {};
