"use strict";
const filter = document.getElementById("filter");
if (filter) {
  const [text, role, denied, shown, body] = ["text", "role", "denied", "shown", "rows"].map(
    (id) => document.getElementById(id),
  );
  const rows = Array.from(body.rows, (row) => {
    const [owner, op, path, programs] = Array.from(row.cells, (cell) => cell.textContent);
    return { row, owner, words: `${op} ${path} ${programs}`.toLowerCase() };
  });
  const apply = () => {
    const wanted = text.value.toLowerCase().split(/\s+/);
    for (const { row, owner, words } of rows) {
      row.hidden = !(
        wanted.every((word) => words.includes(word)) &&
        ["", owner].includes(role.value) &&
        (!denied.checked || row.className === "deny")
      );
    }
    shown.value = `${rows.filter(({ row }) => !row.hidden).length} of ${rows.length} rows`;
  };
  filter.addEventListener("input", apply);
  filter.hidden = false;
  apply();
}

// Paper has no way to unfold anything.
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
