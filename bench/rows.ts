export interface Baseline {
  name: string;
  value: number;
  /** How many times better Pinfold should be. "Within 1.3 times" is `1 / 1.3`. */
  target?: number;
}

export interface Row {
  name: string;
  /** More is better for a rate, whose unit ends in `/s`. For everything else less is. */
  unit: string;
  pinfold: number;
  against?: Baseline[];
  /** A target for Pinfold's own figure. */
  atMost?: number;
}

/** Adds each ratio, and whether each target is met. */
export function judged({ against = [], ...row }: Row) {
  const compare = (baseline: Baseline) => {
    const ratio = row.unit.endsWith("/s") ? row.pinfold / baseline.value : baseline.value / row.pinfold;
    return { ...baseline, ratio, met: baseline.target === undefined ? undefined : ratio >= baseline.target };
  };
  const met = row.atMost === undefined ? undefined : row.pinfold <= row.atMost;
  return { ...row, met, against: against.map(compare) };
}

const figure = (value: number) => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
const verdict = (met: boolean | undefined) => (met === undefined ? "" : met ? "met" : "MISSED");

export const TABLE_HEAD = ["", "Pinfold", "against", "", "times better", "target", ""];

/** A line for each target or baseline. Only the first repeats the row's name. */
export function tableLines(row: Row): string[][] {
  const { name, unit, pinfold, atMost, met, against } = judged(row);
  const comparisons = against.map((baseline) => [
    baseline.name,
    `${figure(baseline.value)} ${unit}`,
    figure(baseline.ratio),
    baseline.target === undefined ? "" : figure(baseline.target),
    verdict(baseline.met),
  ]);
  if (atMost !== undefined) comparisons.push(["", "", "", `${figure(atMost)} ${unit}`, verdict(met)]);
  const [first = [], ...others] = comparisons;
  return [[name, `${figure(pinfold)} ${unit}`, ...first], ...others.map((cells) => ["", "", ...cells])];
}
