// SPDX-License-Identifier: BSD-3-Clause
// Our own small programs of the five kinds in Kraken. None is Kraken's code or gives its score.
// Usage: js128 kraken.js PERCENT
// Each group prepares its data and returns one pass, which checks its own result.
"use strict";

let seed = 1;

function below(limit) {
  seed = (seed * 48271) % 2147483647;
  return seed % limit;
}

function check(isRight, what) {
  if (!isRight) throw new Error(`wrong result: ${what}`);
}

// A* over a grid with walls, against the distance that a flood finds.
function ai() {
  const SIDE = 48;
  const cells = Array.from({ length: SIDE * SIDE }, (_, at) => {
    const x = at % SIDE, y = Math.floor(at / SIDE);
    return { x, y, isWall: x % 6 === 3 && y % 16 !== (x * 5) % 16, cost: 0, guess: 0 };
  });
  const start = cells[0], goal = cells[cells.length - 1];
  const neighbours = ({ x, y }) =>
    [[x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]]
      .filter(([i, j]) => i >= 0 && j >= 0 && i < SIDE && j < SIDE)
      .map(([i, j]) => cells[j * SIDE + i])
      .filter((cell) => !cell.isWall);

  const distances = new Map([[start, 0]]);
  for (const [cell, distance] of distances)
    for (const next of neighbours(cell)) if (!distances.has(next)) distances.set(next, distance + 1);

  return () => {
    for (const cell of cells) cell.cost = SIDE * SIDE;
    start.cost = 0;
    const open = [start];
    for (;;) {
      let best = 0;
      for (let i = 1; i < open.length; i++) if (open[i].guess < open[best].guess) best = i;
      const [cell] = open.splice(best, 1);
      if (cell === goal) break;
      for (const next of neighbours(cell)) {
        if (next.cost <= cell.cost + 1) continue;
        next.cost = cell.cost + 1;
        next.guess = next.cost + goal.x - next.x + goal.y - next.y;
        open.push(next);
      }
    }
    check(goal.cost === distances.get(goal), "the path's length");
  };
}

// An oscillator fills a new buffer, and a Fourier transform finds its pitch.
function audio() {
  const BITS = 13, SAMPLES = 1 << BITS;
  const table = (entry) => Float64Array.from({ length: SAMPLES }, (_, i) => entry(i));
  const sines = table((i) => Math.sin((2 * Math.PI * i) / SAMPLES));
  const reversed = new Int32Array(SAMPLES);
  for (let i = 1; i < SAMPLES; i++) reversed[i] = (reversed[i >> 1] >> 1) | ((i & 1) << (BITS - 1));

  function oscillate(pitch) {
    const signal = new Float64Array(SAMPLES);
    for (let harmonic = 1; harmonic <= 4; harmonic++)
      for (let i = 0; i < SAMPLES; i++) signal[i] += sines[(i * pitch * harmonic) % SAMPLES] / harmonic;
    return signal;
  }

  const real = new Float64Array(SAMPLES), imaginary = new Float64Array(SAMPLES);
  function transform(signal) {
    for (let i = 0; i < SAMPLES; i++) real[i] = signal[reversed[i]];
    imaginary.fill(0);
    for (let half = 1, step = SAMPLES >> 1; half < SAMPLES; half <<= 1, step >>= 1)
      for (let block = 0; block < SAMPLES; block += 2 * half)
        for (let k = 0; k < half; k++) {
          const low = block + k, high = low + half;
          const cosine = sines[k * step + (SAMPLES >> 2)], sine = -sines[k * step];
          const re = real[high] * cosine - imaginary[high] * sine;
          const im = real[high] * sine + imaginary[high] * cosine;
          real[high] = real[low] - re;
          imaginary[high] = imaginary[low] - im;
          real[low] += re;
          imaginary[low] += im;
        }
  }

  return () => {
    const pitch = 20 + below(400);
    transform(oscillate(pitch));
    check(Math.abs(imaginary[pitch] + SAMPLES / 2) < 1e-6, "the fundamental's amplitude");
  };
}

// Blurs and greys one band of a picture. The blur wraps around, so it keeps the band's sum.
function imaging() {
  const WIDTH = 400, BAND = WIDTH * 8 * 4, BANDS = 16, WEIGHTS = [1, 6, 15, 20, 15, 6, 1];
  const picture = [];
  for (let i = 0; i < BAND * BANDS; i++) picture.push(below(256));
  let band = 0;

  function blur(from, step) {
    const to = new Array(BAND);
    for (let i = 0; i < BAND; i++) {
      let sum = 0;
      for (let tap = 0; tap < WEIGHTS.length; tap++) {
        const at = i + tap * step;
        sum += WEIGHTS[tap] * from[at < BAND ? at : at - BAND];
      }
      to[i] = sum;
    }
    return to;
  }

  return () => {
    const pixels = picture.slice(band * BAND, (band + 1) * BAND);
    const blurred = blur(blur(pixels, 4), 4 * WIDTH);
    let before = 0, after = 0;
    for (let i = 0; i < BAND; i += 4) {
      const grey = (blurred[i] + blurred[i + 1] + blurred[i + 2]) / (3 * 64 * 64);
      picture.fill(Math.round(grey), band * BAND + i, band * BAND + i + 3);
      before += pixels[i] + pixels[i + 1] + pixels[i + 2];
      after += 3 * grey;
    }
    band = (band + 1) % BANDS;
    check(Math.abs(after - before) < 1e-3, "the band's brightness");
  };
}

function json() {
  const orders = Array.from({ length: 400 }, (_, number) => ({
    number,
    customer: `customer "${below(1000)}"`,
    isPaid: below(2) === 0,
    lines: Array.from({ length: 3 }, () => ({ part: `p${below(500)}`, price: below(1e5) / 100 })),
  }));
  const text = JSON.stringify(orders);
  return () => check(JSON.stringify(JSON.parse(text)) === text, "the round trip");
}

// A chain of SHA-256 hashes. Its first link is the standard's own example, "abc".
function crypto() {
  const primes = [];
  for (let n = 2; primes.length < 64; n++) if (primes.every((p) => n % p)) primes.push(n);
  const fraction = (root) => ((root % 1) * 2 ** 32) | 0;
  const initial = primes.slice(0, 8).map((p) => fraction(Math.sqrt(p)));
  const constants = primes.map((p) => fraction(Math.cbrt(p)));
  const turn = (word, bits) => (word >>> bits) | (word << (32 - bits));

  function hashBlock(block) {
    const w = block.slice();
    let a = initial[0], b = initial[1], c = initial[2], d = initial[3];
    let e = initial[4], f = initial[5], g = initial[6], h = initial[7];
    for (let i = 0; i < 64; i++) {
      if (i >= 16) {
        const x = w[i - 15], y = w[i - 2];
        const mixed = (turn(x, 7) ^ turn(x, 18) ^ (x >>> 3)) + (turn(y, 17) ^ turn(y, 19) ^ (y >>> 10));
        w[i] = (w[i - 16] + w[i - 7] + mixed) | 0;
      }
      const first = (h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + w[i]) | 0;
      const second = (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      h = g; g = f; f = e; e = (d + first) | 0;
      d = c; c = b; b = a; a = (first + second) | 0;
    }
    return [a, b, c, d, e, f, g, h].map((word, i) => (word + initial[i]) | 0);
  }

  return () => {
    let digest = hashBlock([0x61626380, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 24]);
    check(digest[0] >>> 0 === 0xba7816bf && digest[7] >>> 0 === 0xf20015ad, "the hash of abc");
    for (let link = 0; link < 400; link++) digest = hashBlock(digest.concat([1 << 31, 0, 0, 0, 0, 0, 0, 256]));
  };
}

const PASSES = 20, COMPILING_PASSES = 3;
const passes = Math.ceil((PASSES * scriptArgs[0]) / 100);
for (const group of [ai, audio, imaging, json, crypto]) {
  gc();
  const pass = group();
  for (let i = 0; i < COMPILING_PASSES; i++) pass();
  print("warm");
  pass();
  print("begin");
  for (let i = 0; i < passes; i++) pass();
  print(`kraken-${group.name}: ${passes} passes, each checked`);
}
