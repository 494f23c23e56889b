% Versions.
%
% Python cuts the versions of a package into intervals 0, 1, ... at the bounds of every range that
% is tested. version(B, I, C, Rank) makes C the condition that the node built where B holds has the
% best version of interval I. Rank is rank(Criterion, N): what that version costs.

1 { holds(C) : version(B, I, C, Rank) } 1 :- version(B, 0, First, FirstRank), holds(B).

at_least(B, I) :- version(B, I, C, Rank), holds(C).
at_least(B, I - 1) :- at_least(B, I), I > 0.

% A range covers the intervals from Start up to, but without, End.
holds(C) :- span(C, B, Start, End), at_least(B, Start), not at_least(B, End).
