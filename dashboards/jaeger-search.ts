/** A span tag's value: fixed, or taken from a label of the series that was clicked. */
export type TagValue = string | { readonly label: string };
export type Tags = Readonly<Record<string, TagValue>>;

const variable = (name: string): string => `\${${name}}`;
const labelValue = (label: string): string => variable(`__field.labels.${label}:percentencode`);

/** A Grafana data link to the clicked service's traces that have one span with all of `tags`, in the shown time range. */
export function jaegerSearch(tags: Tags): string {
  const quote = encodeURIComponent('"');
  const pairs = Object.entries(tags).map(([key, value]) => {
    const text = typeof value === 'string' ? encodeURIComponent(value) : labelValue(value.label);
    return `${encodeURIComponent(`"${key}":`)}${quote}${text}${quote}`;
  });
  const query = [
    `service=${labelValue('job')}`,
    `tags=${encodeURIComponent('{')}${pairs.join(encodeURIComponent(','))}${encodeURIComponent('}')}`,
    // Grafana gives milliseconds and Jaeger takes microseconds.
    `start=${variable('__from')}000`,
    `end=${variable('__to')}000`,
    'lookback=custom',
    'limit=20',
  ];
  return `${variable('jaeger:raw')}/search?${query.join('&')}`;
}
