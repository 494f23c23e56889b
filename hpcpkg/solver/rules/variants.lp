% Variants.
%
% definition(D, V, W, _) says that D defines variant V where W holds. Its values are conditions:
% default(D, X), or option(D, X) for the others.

active(D) :- definition(D, _, W, _), holds(W).
value(D, X) :- default(D, X).
value(D, X) :- option(D, X).

1 { holds(X) : value(D, X) } 1 :- active(D), not multi(D).
1 { holds(X) : value(D, X) } :- active(D), multi(D).

% Where values come in groups, some group has all that are chosen.
outside(D, G) :- group(D, G, _), value(D, X), not group(D, G, X), holds(X).
:- active(D), group(D, 0, _), outside(D, G) : group(D, G, _).

% A requested value may change a sticky variant. With requests_free it also costs nothing.
% Requester in encode/requested_values.py says whose requests are free.
free(X) :- requests_free(C, X), holds(C).
asked(X) :- requests_free(C, X), holds(C).
asked(X) :- requests(C, X), holds(C).
replaced(V) :- replaces(C, V), holds(C).

% The default is a conditional value whose condition fails, so any other will do.
has_no_default(V) :- default_invalid(C, V), holds(C).

% A value that is not the default, or no longer is.
extra(D, X) :- definition(D, V, _, _), active(D), option(D, X), holds(X), not has_no_default(V).
extra(D, X) :- definition(D, V, _, _), active(D), default(D, X), holds(X), replaced(V).

% A default of a multi-valued variant that is dropped, though nothing asked for excludes it.
shares_group(D, X, Y) :- default(D, X), group(D, G, X), group(D, G, Y).
displaced(D, X) :- default(D, X), group(D, _, Y), asked(Y), not shares_group(D, X, Y).
dropped(D, X) :- definition(D, V, _, _), active(D), multi(D), default(D, X), not holds(X),
                 not replaced(V), not has_no_default(V), not displaced(D, X).

:- sticky(D, On), holds(On), extra(D, X), not asked(X).
:- sticky(D, On), holds(On), dropped(D, _).
