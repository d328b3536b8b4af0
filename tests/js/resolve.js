/** The module hook that setup.js registers. It maps `viewer/NAME` to static/js/NAME.js. */

export function resolve(name, context, next) {
  const own = name.match(/^viewer\/(.*)/);
  return next(own ? new URL(`../../static/js/${own[1]}.js`, import.meta.url).href : name, context);
}
