"""What happens to each frame: a noise tracker, an SNR estimate, a gain rule, then what refines it.

`catalogue.py` names those that users choose from. Y² is a bin's power, N the noise's (σd² in the
papers), γ = Y² / N the posterior SNR, ξ the prior SNR and G the gain on power. A ' marks the
last frame's value. Numbered equations are those of Lu and Loizou (2011).

A constant named `_STEP` is the share of the way that an average moves in 10 ms. It is multiplied by
`spectrum.pace` for other hops.
"""
