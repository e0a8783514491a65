// Graph traversal. An item is an index into ITEMS, and each traversal accepts one item or an array.

const ITEMS = DATA.items;

function createTraversal(sourceIndex, targetIndex) {
  const linksByType = {};
  return (type, items) => {
    linksByType[type] ??= Map.groupBy(DATA.links[type] ?? [], (link) => link[sourceIndex]);
    const links = [items].flat().flatMap((item) => linksByType[type].get(item) ?? []);
    return [...new Set(links.map((link) => link[targetIndex]))];
  };
}

const getSuccessors = createTraversal(0, 1);
const getPredecessors = createTraversal(1, 0);

/** Returns the items reachable from `start`, in breadth-first order. */
function findReachable(start, getNeighbors) {
  const visited = new Set([start]);
  for (const item of visited) for (const next of getNeighbors(item)) visited.add(next);
  return [...visited].slice(1);
}

const filterByLabel = (label, items) => items.filter((item) => ITEMS[item].label === label);
const getLineage = (version) =>
  findReachable(version, (descendant) =>
    getPredecessors("CONSUMED_BY", getPredecessors("PRODUCED", descendant)),
  );

/**
 * Returns the events available to `call`: the inputs of its context, and the results of earlier
 * calls.
 */
function getCallInputs(call) {
  const predecessors = findReachable(call, (item) => [
    ...getPredecessors("PRECEDES", item),
    ...getPredecessors("RETURNED", item),
  ]);
  const given = getPredecessors("INPUT_TO", predecessors);
  return { given, returned: filterByLabel("Event", predecessors) };
}

const getAgent = (item) =>
  getPredecessors("RAN", [
    item,
    ...getPredecessors("MADE", [item, ...getPredecessors("RETURNED", item)]),
  ])[0];

/** By label, a function that returns an item's related items, grouped by title. */
const RELATED_GROUP_GETTERS = {
  TaskVersion(version) {
    const calls = getPredecessors("PERFORMED", getPredecessors("PRODUCED", version));
    const ancestors = getLineage(version);
    return {
      "Responsible call": calls,
      Evidence: getPredecessors("ABOUT", version),
      "Evidence on earlier versions only": getPredecessors("ABOUT", ancestors),
      Lineage: ancestors,
      ...(calls.length ? getInputGroups(calls[0]) : {}),
      Became: getSuccessors("PRODUCED", getSuccessors("CONSUMED_BY", version)),
    };
  },
  Call: (call) => ({
    "Versions made": getSuccessors("PRODUCED", getSuccessors("PERFORMED", call)),
    Closed: getSuccessors("CLOSED", getSuccessors("PERFORMED", call)),
    "Evidence attached": getSuccessors("ATTACHED", call),
    Read: getSuccessors("READ", call),
    Wrote: getSuccessors("WROTE", call),
    "Taken in by": getSuccessors("INPUT_TO", [
      ...getSuccessors("SENT", call),
      ...getSuccessors("RETURNED", call),
    ]),
    "In activation": getPredecessors("MADE", call),
    ...getInputGroups(call),
  }),
  Activation: (activation) => ({
    "New inputs": getPredecessors("INPUT_TO", activation),
    Calls: getSuccessors("MADE", activation),
    Continues: getSuccessors("CONTINUES", activation),
  }),
  Event: (event) => ({
    "Returned by": getPredecessors("RETURNED", event),
    "Sent by": getPredecessors("SENT", event),
    "Taken in by": getSuccessors("INPUT_TO", event),
    "Not read by": getSuccessors("PENDING_FOR", event),
  }),
  Evidence: (evidence) => ({
    About: getSuccessors("ABOUT", evidence),
    "Attached by": getPredecessors("ATTACHED", evidence),
  }),
  TaskAction: (action) => ({
    "Responsible call": getPredecessors("PERFORMED", action),
    Consumed: getPredecessors("CONSUMED_BY", action),
    Produced: getSuccessors("PRODUCED", action),
    Closed: getSuccessors("CLOSED", action),
  }),
  Task: (task) => ({
    Versions: getSuccessors("HAS_VERSION", task),
    Evidence: getPredecessors("ABOUT", getSuccessors("HAS_VERSION", task)),
  }),
  Agent: (agent) => ({
    Activations: getSuccessors("RAN", agent),
    Calls: getSuccessors("MADE", getSuccessors("RAN", agent)),
    "Never read": getPredecessors("PENDING_FOR", agent),
  }),
  Resource: (resource) => ({
    "Written by": getPredecessors("WROTE", resource),
    "Read by": getPredecessors("READ", resource),
  }),
  Run: (run) => ({ Evidence: getPredecessors("ABOUT", run) }),
};

function getInputGroups(call) {
  const { given, returned } = getCallInputs(call);
  return { "Inputs that the call had": given, "Earlier results that it had": returned };
}

/**
 * Returns the items whose marks represent `items` in the timeline. An event is represented by its
 * calls.
 */
function getDisplayedItems(items) {
  const calls = [
    ...items,
    ...getPredecessors("RETURNED", items),
    ...getPredecessors("SENT", items),
  ];
  const versions = getSuccessors("HAS_VERSION", items).concat(getSuccessors("PRODUCED", items));
  return new Set([...calls, ...getPredecessors("MADE", calls), ...versions]);
}

let searchTexts;

function searchItems(text) {
  searchTexts ??= ITEMS.map((item) =>
    [item.id, item.name, item.fields.source_id, ...item.texts.map(([, value]) => value)]
      .join("\n")
      .toLowerCase(),
  );
  const query = text.toLowerCase();
  const matches = searchTexts.flatMap((searchText, item) =>
    searchText.includes(query) ? [item] : [],
  );
  const isExactMatch = (item) => ITEMS[item].id.toLowerCase() === query;
  return matches.sort((a, b) => isExactMatch(b) - isExactMatch(a));
}
