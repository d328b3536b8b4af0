/** Exchanges the access token for a cookie, and then reloads the same URL with its fragment. */

const field = /** @type {HTMLInputElement} */ (document.getElementById("token"));
const problem = /** @type {HTMLElement} */ (document.getElementById("problem"));
const WRONG = "That is not this server's token.";

/** @param {string} token @returns {Promise<string>} What went wrong, if anything. */
async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) return WRONG;
  const answer = await fetch("api/session", {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
  });
  if (answer.status === 401) return WRONG;
  if (!answer.ok) return (await answer.json()).error.message;
  const withCookie = await fetch("api/session", { method: "POST" });
  return withCookie.ok
    ? ""
    : "The browser did not keep the cookie. Allow cookies, and use the server's public URL.";
}

field.form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  problem.textContent = await signIn(field.value.trim()).catch(
    () => "The server does not answer. Try again.",
  );
  if (problem.textContent) field.select();
  else location.reload();
});

export {};
