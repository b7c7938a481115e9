/** The most sorted runs that one merge takes. The kernels import this too, so it stands alone. */
export const MAX_SOURCES = 500;
