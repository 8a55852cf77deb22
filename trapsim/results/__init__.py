# SPDX-License-Identifier: BSD-3-Clause
"""Writing result folders. `trapsim_analysis` reads them."""
