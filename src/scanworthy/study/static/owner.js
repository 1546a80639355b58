import { request } from "./request.js";

const problem = document.getElementById("problem");

async function change(route, body) {
  try {
    await request(`${location.pathname}/${route}`, body);
    location.reload();
  } catch (error) {
    problem.textContent = `Not saved. ${error.message}`;
    problem.hidden = false;
    problem.scrollIntoView();
  }
}

for (const link of document.querySelectorAll("input.link")) {
  link.value = location.origin + link.defaultValue;
  link.addEventListener("focus", () => link.select());
}

for (const button of document.querySelectorAll("button[data-picture]")) {
  button.addEventListener("click", () => {
    const { picture, excluded } = button.dataset;
    const reason = excluded ? null : prompt("Why is it excluded?", "Shows a name");
    if (excluded || reason) change("exclusion", { picture, reason });
  });
}

for (const button of document.querySelectorAll("button[data-rater]")) {
  button.addEventListener("click", () => {
    const name = button.dataset.rater;
    if (confirm(`Remove ${name}? Their link will stop, and their answers will not count until you add that name again.`)) change("rater", { name, remove: true });
  });
}

document.getElementById("add-rater")?.addEventListener("submit", (event) => {
  event.preventDefault();
  change("rater", { name: event.target.elements.rater.value });
});
