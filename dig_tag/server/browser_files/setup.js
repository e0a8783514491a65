// Runs before Browser, and writes dig-tag's favourites and style to local storage.
{
  const readItem = (key) => JSON.parse(localStorage.getItem(key));
  const writeItem = (key, value) => localStorage.setItem(key, JSON.stringify(value));

  for (const [key, builtInEntries] of Object.entries($favourites)) {
    const userEntries = (readItem(key) ?? []).filter(({ id }) => !String(id).startsWith("dig-tag-"));
    writeItem(key, [...builtInEntries, ...userEntries]);
  }

  // The style is applied only when it has changed, so that the user's own colours persist.
  const style = $style;
  if (JSON.stringify(style) !== localStorage.getItem("dig-tag.style")) {
    writeItem("neo4j.grass", { ...readItem("neo4j.grass"), ...style });
    writeItem("dig-tag.style", style);
  }
}
