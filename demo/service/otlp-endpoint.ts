/** Where the standard variables send a signal, if anywhere. */
export function otlpEndpoint(signal: 'TRACES' | 'METRICS'): string | undefined {
  const { env } = process;
  if (env[`OTEL_${signal}_EXPORTER`] === 'none') return undefined;
  return env[`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`]?.trim() || env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim() || undefined;
}
