"""What every part needs: errors, notes, option checks, kernels, progress and safe writing."""
