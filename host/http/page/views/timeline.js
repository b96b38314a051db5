// The incidents of all groups, for looking back at what happened.

/** @import { View, ViewContext } from "./view-types.js" */
import { getIncidents, incidentTable } from "../components/incidents.js";
import { labelSelector } from "../components/label-selector.js";
import { LIST_PAGE_SIZE, pager } from "../components/pager.js";
import { searchBox } from "../components/search-box.js";
import { heading } from "../components/widgets.js";
import { listFilters, pageOffset } from "../route.js";
import { element } from "../virtual-dom.js";

/** @param {ViewContext} context */
function header(context) {
  return [heading("Timeline", labelSelector(context.route), searchBox(context, "Search incidents", "Group"))];
}

/** @type {View} */
export const timelineView = {
  header,
  async load(context) {
    const { route, get } = context;
    const query = { ...listFilters(route), offset: pageOffset(route, "offset"), limit: LIST_PAGE_SIZE };
    const page = await getIncidents(get, "incidents", query);
    const list = element("section.card", {}, incidentTable(route, page.incidents, true), pager(route, page));
    return { title: "Timeline", content: [...header(context), list] };
  },
};
