// Unpacks what tools/output/view/slices.c and downsample.c have packed.

const IS_BUNDLE = 1;
const HAS_FROM = 2;
const HAS_TO = 4;
const HAS_BYTES = 8;
const FLAG_VALUES = 16;

/** @param {string} text @returns {Uint8Array} */
export function fromBase64(text) {
  if ("fromBase64" in Uint8Array && typeof Uint8Array.fromBase64 === "function")
    return Uint8Array.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

class NumberReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** Shifts would stop at 32 bits. */
  next() {
    let byte = this.bytes[this.at++];
    let number = byte & 0x7f;
    for (let weight = 128; byte >= 0x80; weight *= 128) {
      byte = this.bytes[this.at++];
      number += (byte & 0x7f) * weight;
    }
    return number;
  }
}

/**
 * @typedef {object} Label what many slices have in common; a text that it lacks is empty
 * @property {boolean} isFailure a call returned an error, or never returned
 * @property {number} hue
 * @property {number} line
 * @property {string} name
 * @property {string} detail
 * @property {string} file
 * @property {string} function
 * @property {string} source
 */

/** @param {Uint8Array} packedLabels @param {Uint8Array} packedTexts */
export function unpackLabels(packedLabels, packedTexts) {
  const texts = new TextDecoder().decode(packedTexts).split("\0");
  const reader = new NumberReader(packedLabels);
  /** @type {Label[]} */
  const labels = [];
  while (reader.at < packedLabels.length) {
    labels.push({
      isFailure: reader.next() > 0,
      hue: reader.next(),
      line: reader.next(),
      name: texts[reader.next()],
      detail: texts[reader.next()],
      file: texts[reader.next()],
      function: texts[reader.next()],
      source: texts[reader.next()],
    });
  }
  return labels;
}

/** The first place at which the sorted values are above a limit. @param {Float64Array} values @param {number} limit */
function firstAbove(values, limit) {
  let low = 0;
  for (let high = values.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (values[middle] > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The slices of one row, in order of start. The fields are those of `struct slice`. */
export class Slices {
  /** @param {Uint8Array} packed @param {number} length */
  constructor(packed, length) {
    this.length = length;
    this.start = new Float64Array(length);
    this.end = new Float64Array(length);
    /** The latest end so far, for slices may overlap. */
    this.reach = new Float64Array(length);
    this.label = new Uint32Array(length);
    /** 0 unless it is a bundle. */
    this.count = new Uint32Array(length);
    this.busy = new Float64Array(length);
    this.from = new Uint32Array(length);
    this.lead = new Float64Array(length);
    this.to = new Uint32Array(length);
    this.bytes = new Float64Array(length);
    this.unpack(new NumberReader(packed));
  }

  /** @param {NumberReader} reader */
  unpack(reader) {
    let time = 0;
    let reach = 0;
    for (let i = 0; i < this.length; i++) {
      const head = reader.next();
      this.label[i] = head / FLAG_VALUES;
      this.start[i] = time += reader.next();
      this.end[i] = time + reader.next();
      this.reach[i] = reach = Math.max(reach, this.end[i]);
      if (head & IS_BUNDLE) {
        this.count[i] = reader.next();
        this.busy[i] = reader.next();
      }
      if (head & HAS_FROM) {
        this.from[i] = reader.next();
        this.lead[i] = reader.next();
      }
      if (head & HAS_TO) this.to[i] = reader.next();
      if (head & HAS_BYTES) this.bytes[i] = reader.next();
    }
  }

  /** The first slice that may lie between two times, and the one after the last. @param {number} start @param {number} end */
  between(start, end) {
    return [firstAbove(this.reach, start - 1), firstAbove(this.start, end)];
  }

  /** The first that starts later than that. @param {number} time */
  after(time) {
    return firstAbove(this.start, time);
  }
}
