/* SPDX-License-Identifier: GPL-2.0-only */
/* Linux's ChaCha20-Poly1305 under other names: the kernel's own copy cannot reach the partition. */
#ifndef SVA_CRYPTO_H
#define SVA_CRYPTO_H

#define __crypto_memneq sva_crypto_memneq
#define __crypto_xor sva_crypto_xor
#define chacha_block_generic sva_chacha_block
#define hchacha_block_generic sva_hchacha_block
#define chacha_crypt_generic sva_chacha_crypt
#define poly1305_core_setkey sva_poly1305_core_setkey
#define poly1305_core_blocks sva_poly1305_core_blocks
#define poly1305_core_emit sva_poly1305_core_emit
#define poly1305_init_generic sva_poly1305_init
#define poly1305_update_generic sva_poly1305_update
#define poly1305_final_generic sva_poly1305_final

#include <crypto/chacha20poly1305.h>

#endif
