/**
 * Span tags to match, or `operation`, a span's name. `{{label}}` stands for a label of the series that was clicked.
 * Avoid the tag `error`: Jaeger 2.12's memory store never matches it.
 */
export type Search = Readonly<Record<string, string>>;

const variable = (name: string): string => `\${${name}}`;

const encode = (text: string): string =>
  encodeURIComponent(text).replace(/%7B%7B(\w+)%7D%7D/g, (_, label) =>
    variable(`__field.labels.${label}:percentencode`),
  );

/** A Grafana data link to the clicked service's traces that have a matching span, in the time range shown. */
export function jaegerSearch({ operation, ...tags }: Search): string {
  const query = [
    `service=${encode('{{job}}')}`,
    operation ? `operation=${encode(operation)}` : `tags=${encode(JSON.stringify(tags))}`,
    // Grafana gives milliseconds and Jaeger takes microseconds.
    `start=${variable('__from')}000`,
    `end=${variable('__to')}000`,
    'lookback=custom',
    'limit=20',
  ];
  return `${variable('jaeger:raw')}/search?${query.join('&')}`;
}
