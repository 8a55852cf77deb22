# SPDX-License-Identifier: BSD-3-Clause
"""What a backend boots: kernels, packages, the job, and their symbols."""
