# SPDX-License-Identifier: BSD-3-Clause
"""What looks at Virtual Ghost's kernel once it is linked."""
