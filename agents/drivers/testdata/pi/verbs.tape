$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:45933/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2ad8a-d8cb-729c-9d29-1ce22a261db9","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Tidy the shop.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798207887959},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798207887959},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798207887956},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798207887956},"type":"message_end"}
< {"id":"0088491d-c09b-4c06-8919-0af7e3158dfc","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"431217bf\"}","type":"extension_ui_request"}
> {"id":"0088491d-c09b-4c06-8919-0af7e3158dfc","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"2a83d1ce-9b17-48f8-9e67-25b0526ff7d6","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"431217bf\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798207888050,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Half","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
> {"id":"3","type":"clear_queue"}
> {"id":"4","type":"abort"}
< {"followUp":[],"steering":[],"type":"queue_update"}
< {"command":"clear_queue","data":{"followUp":[],"steering":[]},"id":"3","success":true,"type":"response"}
< {"assistantMessageEvent":{"content":"Half","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":210,"errorMessage":"Request was aborted","model":"big","provider":"mock","responseId":"RBF4WKGPCODS","role":"assistant","stopReason":"aborted","thinkingLevel":"medium","timestamp":1798207888050,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":210,"errorMessage":"Request was aborted","model":"big","provider":"mock","responseId":"RBF4WKGPCODS","role":"assistant","stopReason":"aborted","thinkingLevel":"medium","timestamp":1798207888050,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":true,"type":"agent_settled"}
> {"id":"5","message":" /turn left","streamingBehavior":"steer","type":"prompt"}
< {"command":"abort","id":"4","success":true,"type":"response"}
< {"command":"prompt","data":{"disposition":"started"},"id":"5","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":" /turn left","type":"text"}],"role":"user","timestamp":1798207888305},"type":"message_start"}
< {"message":{"content":[{"text":" /turn left","type":"text"}],"role":"user","timestamp":1798207888305},"type":"message_end"}
< {"id":"c309bcbf-c503-45e6-83c5-673fa1cd7f11","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"4cb53500\"}","type":"extension_ui_request"}
> {"id":"c309bcbf-c503-45e6-83c5-673fa1cd7f11","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"ace6ca2c-500d-4aab-9a34-ee8f6a5af268","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"4cb53500\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798207888321,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Turned.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Turned.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Turned.","type":"text"}],"durationMs":50,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"RT2YLYTGE3NO","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798207888321,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"5adbc085-d9d0-4875-91c7-48c7c073057d","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"5311008c\"}","type":"extension_ui_request"}
> {"id":"5adbc085-d9d0-4875-91c7-48c7c073057d","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Turned.","type":"text"}],"durationMs":50,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"RT2YLYTGE3NO","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798207888321,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":5,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:45933/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2ad8a-d8cb-729c-9d29-1ce22a261db9","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Once more.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Once more.","type":"text"}],"role":"user","timestamp":1798207890215},"type":"message_start"}
< {"message":{"content":[{"text":"Once more.","type":"text"}],"role":"user","timestamp":1798207890215},"type":"message_end"}
< {"id":"04f149ac-91e9-4489-86cf-8439a2d80c91","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"a9c26281\"}","type":"extension_ui_request"}
> {"id":"04f149ac-91e9-4489-86cf-8439a2d80c91","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"8392a5b4-8625-475e-bbd8-9e82ab1bc9c6","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"a9c26281\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798207890286,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Resumed.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Resumed.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Resumed.","type":"text"}],"durationMs":218,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"ZOQBBE47Y7K6","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798207890286,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"43651a52-43da-48cb-bce8-f83274fa18b9","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"2a1de284\"}","type":"extension_ui_request"}
> {"id":"43651a52-43da-48cb-bce8-f83274fa18b9","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Resumed.","type":"text"}],"durationMs":218,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"ZOQBBE47Y7K6","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798207890286,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
$ pi --mode rpc --no-approve --extension /ROOT/fork/muster.mjs --fork /ROOT/fork/source.txt --session-dir /ROOT/fork
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":7,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:45933/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/fork/2026-12-25T14-11-31-975Z_01a2ad8a-ea04-75de-8b96-165d08c2b357.jsonl","sessionId":"01a2ad8a-ea04-75de-8b96-165d08c2b357","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207892300},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798207892300},"type":"message_end"}
< {"id":"3a8e9435-369c-467a-93f7-447728ce36e0","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"de623014\"}","type":"extension_ui_request"}
> {"id":"3a8e9435-369c-467a-93f7-447728ce36e0","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"0f63ac1a-5375-4430-bc2a-ab8187484a86","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"de623014\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798207892405,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Forked.","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"Forked.","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"Forked.","type":"text"}],"durationMs":200,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"UGS5ZITTLU3J","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798207892405,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"9d4d64a6-66de-45b1-b8e3-e11e33aa8b80","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"0124e131\"}","type":"extension_ui_request"}
> {"id":"9d4d64a6-66de-45b1-b8e3-e11e33aa8b80","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Forked.","type":"text"}],"durationMs":200,"model":"big","provider":"mock","rawStopReason":"stop","responseId":"UGS5ZITTLU3J","role":"assistant","stopReason":"stop","thinkingLevel":"medium","timestamp":1798207892405,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"aborted":false,"type":"agent_settled"}
