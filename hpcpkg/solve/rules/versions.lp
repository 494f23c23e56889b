% Versions.
%
% Python cuts the versions of a package into intervals 0, 1, ... at the bounds of every range that
% is tested. version(B, I, C, _, _) makes C the condition that the node built where B holds has the
% best version of interval I.

1 { holds(C) : version(B, _, C, _, _) } 1 :- version(B, 0, _, _, _), holds(B).

at_least(B, I) :- version(B, I, C, _, _), holds(C).
at_least(B, I - 1) :- at_least(B, I), I > 0.

% A range covers the intervals from Start up to, but without, End.
holds(C) :- span(C, B, Start, End), at_least(B, Start), not at_least(B, End).
