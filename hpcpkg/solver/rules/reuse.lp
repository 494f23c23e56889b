% Externals, and nodes that were built before.
%
% Where a package has such candidates, its node is exactly one of them, or is built. Python has
% matched each candidate against each spec, so nothing else is special about them.

1 { holds(C) : candidate(N, C) } 1 :- candidate(N, _), holds(N).
