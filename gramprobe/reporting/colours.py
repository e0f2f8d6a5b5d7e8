"""Okabe and Ito's colours, which readers with any common colour blindness can tell apart."""

ARM_COLOURS = {"good": "#0072B2", "broken": "#D55E00", "twin": "#009E73"}
OTHER_COLOURS = ("#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#8C8C8C"
