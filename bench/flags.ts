export function numberFrom(name: string, text: string, min: number, max: number): number {
  const value = text.trim() === '' ? Number.NaN : Number(text);
  if (value >= min && value <= max) return value;
  throw new Error(`--${name} must be a number from ${min} to ${max}, not ${JSON.stringify(text)}.`);
}

export function wordsFrom<Word extends string>(name: string, lists: string[] | undefined, known: readonly Word[]) {
  return lists
    ?.flatMap((list) => list.split(','))
    .map((word) => {
      if (known.includes(word as Word)) return word as Word;
      throw new Error(`There is no ${name} ${JSON.stringify(word)}. --list names them all.`);
    });
}
