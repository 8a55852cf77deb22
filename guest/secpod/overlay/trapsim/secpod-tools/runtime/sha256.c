// SPDX-License-Identifier: GPL-2.0-only
/* SHA-256 (FIPS 180-4). The kernel has its own, which cannot run in the secure space. */
#include "internal.h"

#define BLOCK_BYTES 64
#define ROUNDS 64

enum { A, B, C, D, E, F, G, H, STATE_WORDS };

/* The fractions of the cube roots of the first primes, and of their square roots. */
static const uint32_t round_constants[ROUNDS] = {
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
	0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
	0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
	0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
	0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
	0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
	0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
	0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
	0xc67178f2,
};
static const uint32_t initial_state[STATE_WORDS] = {
	0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
	0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

static uint32_t rotated(uint32_t value, int bits)
{
	return value >> bits | value << (32 - bits);
}

static void expand(uint32_t *schedule, const unsigned char *block)
{
	memcpy(schedule, block, BLOCK_BYTES);
	for (int i = 0; i < 16; i++)
		schedule[i] = __builtin_bswap32(schedule[i]);
	for (int i = 16; i < ROUNDS; i++) {
		uint32_t far = schedule[i - 15], near = schedule[i - 2];

		schedule[i] = schedule[i - 16] + schedule[i - 7] +
			      (rotated(far, 7) ^ rotated(far, 18) ^ far >> 3) +
			      (rotated(near, 17) ^ rotated(near, 19) ^ near >> 10);
	}
}

static void compress(uint32_t *state, const unsigned char *block)
{
	uint32_t schedule[ROUNDS];
	uint32_t a = state[A], b = state[B], c = state[C], d = state[D];
	uint32_t e = state[E], f = state[F], g = state[G], h = state[H];

	expand(schedule, block);
	for (int i = 0; i < ROUNDS; i++) {
		uint32_t first = h + (rotated(e, 6) ^ rotated(e, 11) ^ rotated(e, 25)) +
				 ((e & f) ^ (~e & g)) + round_constants[i] + schedule[i];
		uint32_t second = (rotated(a, 2) ^ rotated(a, 13) ^ rotated(a, 22)) +
				  ((a & b) ^ (a & c) ^ (b & c));

		h = g, g = f, f = e, e = d + first;
		d = c, c = b, b = a, a = first + second;
	}
	state[A] += a, state[B] += b, state[C] += c, state[D] += d;
	state[E] += e, state[F] += f, state[G] += g, state[H] += h;
}

void hash_sha256(const void *data, size_t bytes, unsigned char digest[SHA256_BYTES])
{
	uint64_t bits = __builtin_bswap64(bytes * 8);
	size_t rest = bytes % BLOCK_BYTES, whole = bytes - rest;
	size_t tail_bytes = aligned_up(rest + 1 + sizeof(bits), BLOCK_BYTES);
	unsigned char tail[2 * BLOCK_BYTES] = { 0 };
	uint32_t state[STATE_WORDS];

	memcpy(state, initial_state, sizeof(state));
	for (size_t at = 0; at < whole; at += BLOCK_BYTES)
		compress(state, (const unsigned char *)data + at);

	memcpy(tail, (const char *)data + whole, rest);
	tail[rest] = 0x80;
	memcpy(tail + tail_bytes - sizeof(bits), &bits, sizeof(bits));
	for (size_t at = 0; at < tail_bytes; at += BLOCK_BYTES)
		compress(state, tail + at);

	for (int i = 0; i < STATE_WORDS; i++)
		state[i] = __builtin_bswap32(state[i]);
	memcpy(digest, state, SHA256_BYTES);
}
