import { type JsonSchema, toJsonSchema } from '@valibot/to-json-schema';
import type * as v from 'valibot';
import { DURATION_TEXT, EVERY_FORM, fileSchema } from '../src/config/file/file-schema.js';

/** Looser than the parser, which has the last word, so that an editor never marks a good duration. */
const DURATION: JsonSchema = {
  type: 'string',
  pattern: String.raw`^\s*(([0-9]+|[0-9]*\.[0-9]+)\s*[A-Za-z]+\s*)+$`,
  examples: ['500ms', '30s', '2 min'],
};

function convert(schema: v.GenericSchema): JsonSchema {
  const { $schema, $defs, ...converted } = toJsonSchema(schema, {
    typeMode: 'input',
    ignoreActions: ['check'],
    overrideSchema({ valibotSchema }) {
      const inner = valibotSchema as v.GenericSchema;
      if (inner === DURATION_TEXT) return DURATION;
      if (inner.type !== 'lazy') return undefined;
      // The converter would ask for only one of a lazy schema's forms.
      const { getter } = inner as v.LazySchema<v.GenericSchema>;
      const forms = [...new Set(EVERY_FORM.map(getter))].filter(({ type }) => type !== 'never').map(convert);
      const distinct = [...new Map(forms.map((form) => [JSON.stringify(form), form])).values()];
      return distinct.length === 1 ? distinct[0] : { anyOf: distinct };
    },
  });
  return converted;
}

export function renderPolicySchema(): string {
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'stormbrake policy',
    ...convert(fileSchema),
  };
  return `${JSON.stringify(schema, null, 2)}\n`;
}
