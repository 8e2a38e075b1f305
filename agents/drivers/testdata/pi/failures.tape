$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:46081/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2ad8a-d1e3-75f6-be79-92304e168b37","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Tidy the shop.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798207886138},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798207886138},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798207886133},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798207886133},"type":"message_end"}
< {"id":"92b9398e-40bb-4731-a732-e650b83b234b","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"d64e272f\"}","type":"extension_ui_request"}
> {"id":"92b9398e-40bb-4731-a732-e650b83b234b","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"a651a2dd-3184-4b06-a81f-35ad035000a1","message":"muster:{\"kind\":\"response\",\"status\":429,\"retryAfter\":\"7\",\"leaf\":\"d64e272f\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":72,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886171,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":72,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886171,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"2de52302-418d-406e-befa-a9d7e01442b7","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"e1492c22\"}","type":"extension_ui_request"}
> {"id":"2de52302-418d-406e-befa-a9d7e01442b7","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":72,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886171,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
> {"id":"3","type":"abort_retry"}
< {"entry":{"id":"526ff7dd","parentId":"e1492c22","targetId":"e1492c22","timestamp":"2026-12-25T14:11:26.260Z","type":"context_edit"},"type":"entry_appended"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"3","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"4","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"4","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207886266},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207886266},"type":"message_end"}
< {"id":"c08f763c-8417-4ede-81f1-b4b7e427a660","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"28601ff1\"}","type":"extension_ui_request"}
> {"id":"c08f763c-8417-4ede-81f1-b4b7e427a660","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"e23ce3a1-4dee-491c-9cec-d58b1ab11f8b","message":"muster:{\"kind\":\"response\",\"status\":500,\"leaf\":\"28601ff1\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":9,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886275,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":9,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886275,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"af7d79ad-b88f-455c-9bf2-c0257a6308d1","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"23bf8dfc\"}","type":"extension_ui_request"}
> {"id":"af7d79ad-b88f-455c-9bf2-c0257a6308d1","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":9,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886275,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"899abbb7","parentId":"23bf8dfc","targetId":"23bf8dfc","timestamp":"2026-12-25T14:11:26.287Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"5","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"5","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"6","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"6","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207886289},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207886289},"type":"message_end"}
< {"id":"05fef83a-1321-46b9-8ab6-d18baa6738f5","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"5a0f4a2d\"}","type":"extension_ui_request"}
> {"id":"05fef83a-1321-46b9-8ab6-d18baa6738f5","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"dfe96379-db1d-43e4-bdb5-69d9572b951d","message":"muster:{\"kind\":\"response\",\"status\":401,\"leaf\":\"5a0f4a2d\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":15,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886296,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":15,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886296,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"ebd3271c-caa2-4e17-806b-a638ad8c8e06","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"0c0a0a02\"}","type":"extension_ui_request"}
> {"id":"ebd3271c-caa2-4e17-806b-a638ad8c8e06","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":15,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886296,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"6904f1ef","parentId":"0c0a0a02","targetId":"0c0a0a02","timestamp":"2026-12-25T14:11:26.315Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"7","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"7","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"8","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"8","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207886324},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207886324},"type":"message_end"}
< {"id":"85ee784d-3ad0-4aca-a0aa-138b8125a2b8","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"d78be93e\"}","type":"extension_ui_request"}
> {"id":"85ee784d-3ad0-4aca-a0aa-138b8125a2b8","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"8fb5eaaf-1597-4fdc-8394-1bc5ca0217e1","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"d78be93e\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798207886327,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Half","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":56,"errorMessage":"terminated: other side closed (UND_ERR_SOCKET)","model":"big","provider":"mock","responseId":"BXHO5XS3HIRK","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886327,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"6f41fb40-62ee-4d54-8faf-c8b5ca257c33","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"48179c2d\"}","type":"extension_ui_request"}
> {"id":"6f41fb40-62ee-4d54-8faf-c8b5ca257c33","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":56,"errorMessage":"terminated: other side closed (UND_ERR_SOCKET)","model":"big","provider":"mock","responseId":"BXHO5XS3HIRK","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207886327,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"terminated: other side closed (UND_ERR_SOCKET)","maxAttempts":3,"type":"auto_retry_start"}
> {"id":"9","type":"abort_retry"}
< {"entry":{"id":"a3be0ef8","parentId":"48179c2d","targetId":"48179c2d","timestamp":"2026-12-25T14:11:26.390Z","type":"context_edit"},"type":"entry_appended"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"9","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"10","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"10","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207886399},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207886399},"type":"message_end"}
< {"id":"7e460e83-6eff-4e00-8e20-dcb25e38b9b2","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"bf481c84\"}","type":"extension_ui_request"}
> {"id":"7e460e83-6eff-4e00-8e20-dcb25e38b9b2","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"13ef22c7-e356-4267-bda5-39a9d3bd1c59","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"bf481c84\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798207886401,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"And so on","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"And so on","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"And so on","type":"text"}],"durationMs":23,"model":"big","provider":"mock","rawStopReason":"length","responseId":"4E6ADPS6KQGD","role":"assistant","stopReason":"length","thinkingLevel":"medium","timestamp":1798207886401,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"5a593707-1f6e-484b-8891-8b6e98d3ebb4","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"e11ca337\"}","type":"extension_ui_request"}
> {"id":"5a593707-1f6e-484b-8891-8b6e98d3ebb4","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"And so on","type":"text"}],"durationMs":23,"model":"big","provider":"mock","rawStopReason":"length","responseId":"4E6ADPS6KQGD","role":"assistant","stopReason":"length","thinkingLevel":"medium","timestamp":1798207886401,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"entry":{"id":"e6aaec53","parentId":"e11ca337","targetId":"e11ca337","timestamp":"2026-12-25T14:11:26.430Z","type":"context_edit"},"type":"entry_appended"}
< {"aborted":false,"type":"agent_settled"}
