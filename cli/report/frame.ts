import { type Content, type Html, html } from "./html.ts";
import { STYLE } from "./style.ts";

/** One page with no script. Its policy also forbids it to load anything. */
export function framed(job: string, header: Content, main: Content): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${job}: Fanfold report</title>
${STYLE}
</head>
<body>
<header>
<h1>${job}</h1>
${header}
</header>
<main>
${main}
</main>
</body>
</html>
`.markup;
}

export function section(title: string, content: Content): Html {
  return html`<section aria-label="${title}"><h2>${title}</h2>${content}</section>`;
}

/** A term of a description list, left out if it has no texts. */
export function entry(name: string, texts: readonly string[]): Content {
  return texts.length > 0 && html`<dt>${name}</dt><dd>${texts.map((text) => html`<code>${text}</code>`)}</dd>`;
}
